import numpy as np
import pandas as pd
import pytest

from fluxml.io.read import read_table
from fluxml.io.variables.non_inputs import relatives
from tests.io.reading import read, times, write

USGS = """# Data provided for site {0}
agency_cd\tsite_no\tdatetime\ttz_cd\t{1}_00060\t{1}_00060_cd
5s\t15s\t20d\t6s\t14n\t10s
USGS\t{0}\t2021-11-07 01:00\tEDT\t100\tA
USGS\t{0}\t2021-11-07 01:00\tEST\t200\tA:e
USGS\t{0}\t2021-11-07 02:00\tEST\tIce\tP
"""


def test_usgs_gauges_are_series_in_standard_time_and_estimates_are_not_measured():
    table = read(USGS.format("01000", 7) + USGS.format("02000", 8))
    assert (table.series, times(table)[:2]) == (["01000", "02000"], ["2021-11-07 00:00", "2021-11-07 01:00"])
    np.testing.assert_allclose(table.values("flow"), [2.8316847, 5.6633693, np.nan] * 2)
    assert list(np.isfinite(table.measured("flow"))) == [True, False, False] * 2
    assert (table.variables["flow"].unit, table.variables["flow"].source_unit) == ("m³ s⁻¹", "ft3/s")


def test_toa5_names_its_station_and_stamps_interval_ends():
    table = read(
        '"TOA5","Lake","CR1000"\n"TIMESTAMP","RECORD","AirTC_Avg","BattV_Min"\n"TS","RN","Deg C","Volts"\n'
        '"","","Avg","Min"\n"2020-01-01 00:10:00",0,"NAN",12\n"2020-01-01 00:20:00",1,5.5,12\n'
    )
    assert (table.format, table.name, times(table)[0], table.values("TA")[1]) == (
        "TOA5",
        "Lake",
        "2020-01-01 00:00",
        5.5,
    )
    assert [name for name, variable in table.variables.items() if not variable.auxiliary] == ["TA"]


def test_eddypro_loses_its_flag_2_fluxes_by_default():
    text = (
        "file_info,,,fluxes,,\nfilename,date,time,co2_flux,qc_co2_flux,VPD\n,[yyyy-mm-dd],[HH:MM],[µmol+1s-1m-2],[#],[Pa]\n"
        "a.ghg,2020-01-01,00:30,1.5,1,50\nb.ghg,2020-01-01,01:00,2.5,2,60\n"
    )
    table = read(text)
    assert (table.format, times(table)[0], table.values("VPD")[0]) == ("EddyPro", "2020-01-01 00:00", 0.5)
    np.testing.assert_array_equal(table.values("NEE"), [1.5, np.nan])
    np.testing.assert_array_equal(read(text, max_flag=2).values("NEE"), [1.5, 2.5])


def test_reddyproc_output_keeps_its_filled_values_apart():
    table = read("Year DoY Hour NEE_f NEE_fqc Rg GPP_f\r1998 365 23.5 1 0 0 1\r1998 366 0 2 1 0 1\r")
    assert (table.format, times(table)) == ("REddyProc", ["1998-12-31 23:00", "1998-12-31 23:30"])
    np.testing.assert_array_equal(table.measured("NEE"), [1, np.nan])
    assert relatives(table, "NEE") == {"NEE", "NEE_fqc", "GPP_f"}


def test_icos_and_the_european_layout():
    icos = read(
        "TIMESTAMP_START,NEE,NEE_UNCLEANED,NEE_DATA_FLAG\n202001010000,1,1,0\n202001010030,-9999,50,2\n"
    )
    assert (icos.format, icos.variables["NEE"].column, len(relatives(icos, "NEE"))) == ("ICOS", "NEE", 3)
    text = "TIMESTAMP_END,FC_1_1_1,SC_1_1_1,FC_SSITC_TEST_1_1_1\n202001010030,1,0.5,0\n202001010100,2,0.5,2\n"
    np.testing.assert_array_equal(read(text, max_flag=1).values("NEE"), [1.5, np.nan])


def test_daily_fluxnet_is_in_grams_and_its_flag_is_a_share():
    table = read("TIMESTAMP,NEE_VUT_REF,NEE_VUT_REF_QC\n20200101,1.0377504,1\n20200102,2,0.2\n")
    np.testing.assert_allclose(table.measured("NEE"), [1, np.nan])


def test_what_is_computed_from_filled_fluxes_is_not_measured():
    header = "TIMESTAMP_START,NEE_VUT_REF_QC,GPP_NT_VUT_REF,LE_F_MDS_QC,LE_CORR"
    table = read(f"{header}\n202001010000,0,1,2,1\n202001010030,1,2,0,2\n")
    np.testing.assert_array_equal(table.measured("GPP_NT_VUT_REF"), [1, np.nan])
    np.testing.assert_array_equal(table.measured("LE_CORR"), [np.nan, 2])


@pytest.mark.parametrize("flux", ["CO2通量", "NEE"])
def test_chinaflux_is_in_milligrams_unless_its_values_deny_that(flux):
    def first(*values):
        rows = [f"2003,1,1,{hour},0,{value},-99999" for hour, value in enumerate(values)]
        table = read_table(
            [write("a.csv", "\n".join([f"年,月,日,时,分,{flux},潜热通量", *rows]).encode("gbk"))]
        )
        assert (table.format, table.time[0]) == ("ChinaFLUX", pd.Timestamp("2003-01-01"))
        return table.values("NEE")[0]

    assert first(-0.4401, 0.1, 0.2) == pytest.approx(-10)
    assert first(-10, -20, 3) == -10


def test_a_name_that_merely_starts_like_the_target_is_no_relative():
    table = read("year,flow,flow_upstream,flow_F,fertiliser_N\n2000,1,2,3,4\n2001,1,2,3,4\n")
    assert relatives(table, "flow") == {"flow", "flow_F"}
    assert not table.variables["fertiliser_N"].auxiliary
