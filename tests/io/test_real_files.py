import pandas as pd
import pytest

from fluxml.data.options import DataOptions
from fluxml.io.describe import describe
from fluxml.io.read import frame_to_table, read_table
from fluxml.io.schema import InputSchema
from fluxml.io.variables.non_inputs import relatives
from tests.support import real_file

EDDYPRO = "formats/eddypro_CH-FRU_full_output.csv"
FILES = {
    "flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz": ("AmeriFlux BASE", "US-Tw3", 95088, "2013-01-01T00:00"),
    "flux/US-Me2_2004-2007.csv.gz": ("FLUXNET", "US-Me2", 70128, "2004-01-01T00:00"),
    "flux/Example_DETha98.txt": ("REddyProc", "Example_DETha98", 17520, "1998-01-01T00:00"),
    "formats/AMF_US-CRT_BASE_HH_2-5.csv": ("AmeriFlux BASE", "US-CRT", 96, "2011-01-01T00:00"),
    EDDYPRO: ("EddyPro", "CH-FRU", 468, "2024-03-29T01:00"),
    "formats/FLX_CH-Cha_FLUXNET2015_FULLSET_HH.csv": ("FLUXNET2015", "CH-Cha", 99, "2005-01-01T00:00"),
    "formats/TOA5_CH-OE2.dat": ("TOA5", "CH-OE2", 96, "2022-06-29T17:13"),
    "formats/usgs_daily_03331500.rdb.gz": ("USGS rdb", "03331500", 27926, "1943-10-01T00:00"),
}
VALUES = {
    "US-Tw3": {"NEE": (65458, -1.9013)},
    "US-Me2": {"NEE": (29693, -3.5755)},
    "Example_DETha98": {"NEE": (11263, -2.1649)},
    "US-CRT": {"TA": (96, 0.1171)},
    "CH-FRU": {"NEE": (445, -4.0038), "TA": (468, 11.8924)},
    "CH-Cha": {"NEE": (0, None)},
    "CH-OE2": {"PA": (96, 95.9331)},
    "03331500": {"flow": (26858, 25.5145)},
}


@pytest.mark.parametrize("name", FILES)
def test_what_a_reader_must_find(name):
    found = describe(read_table([real_file(name)], DataOptions(max_flag=2 if name == EDDYPRO else None)))
    assert (found["format"], found["name"], found["rows"], found["start"][:16]) == FILES[name]
    for variable, (present, mean) in VALUES[found["name"]].items():
        assert found["variables"][variable]["present"] == present
        assert found["variables"][variable]["mean"] == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "variables", "series"),
    [
        ("yield/us_states.csv.gz", ["acres", "yield"], "Alabama/corn"),
        ("river/rhine_6h.csv.gz", ["flow", "level"], "Basel"),
        ("river/severn_daily.csv.gz", ["flow", "rain"], "Bewdley"),
    ],
)
def test_plain_tables_keep_their_names(name, variables, series):
    table = read_table([real_file(name)])
    assert (list(table.variables), table.series[0]) == (variables, series)


def test_eddypro_offers_no_input_that_gives_a_flux_away():
    table = read_table([real_file(EDDYPRO)])
    assert describe(table)["variables"]["NEE"]["present"] == 427
    carbon = {
        "un_co2_flux",
        "w/co2_cov",
        "rand_err_co2_flux",
        "co2_strg",
        "qc_co2_flux",
        "co2_v-adv",
        "co2_scf",
    }
    assert relatives(table, "NEE") == {"NEE", *carbon}
    water = {"h2o_flux", "ET", "un_LE", "un_h2o_flux", "w/h2o_cov", "bowen_ratio", "LE_strg", "h2o_strg"}
    assert water <= relatives(table, "LE")
    assert "LE" in relatives(table, "ET")
    assert {"w/ts_cov", "T*", "L", "(z-d)/L", "un_H"} <= relatives(table, "H")
    assert not {"TA", "RH", "H", "CO2"} & relatives(table, "LE")
    for name in ("file_records", "DOY", "qc_H", "spikes_hf", "co2_spikes", "agc_mean", "x_90%", "yaw"):
        assert table.variables[name].auxiliary


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (EDDYPRO, {"skiprows": [0, 2]}),
        ("formats/TOA5_CH-OE2.dat", {"skiprows": [0, 2, 3]}),
        ("flux/Example_DETha98.txt", {"sep": "\t", "low_memory": False}),
    ],
)
def test_a_frame_from_pandas_reads_as_its_file_does(name, options):
    table = read_table([real_file(name)])
    names = ["TA", "RH", "VPD", "EA"]
    again = frame_to_table(
        pd.read_csv(real_file(name), **options), InputSchema.of(table, DataOptions(), names)
    )
    pd.testing.assert_frame_equal(again.frame[["time", *names]], table.frame[["time", *names]])
