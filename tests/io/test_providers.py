"""Made-up files in the layouts of weather services, loggers and statistics offices."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray

from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.describe import describe
from fluxml.io.read import read_table
from fluxml.io.schema import InputSchema
from tests.io.reading import daily, read, times, write
from tests.support import ROOT, real_file

NAN = np.nan
TOA5 = '"TOA5","Fen","CR6"\n"TIMESTAMP","RECORD",'


def days(head, row, count=12):
    return head + "\n" + "".join(row.format(day) + "\n" for day in range(1, count + 1))


# The text, its format, its first time, and variables' first measured values.
CASES = {
    "knmi": (
        "# STN,YYYYMMDD,FG,TG,Q,RH,UG\n\n260,20200101,31,-12,864,-1,80\n260,20200102,9,5,432,25,70\n",
        "KNMI daily",
        "2020-01-01 00:00",
        {"WS": [3.1], "TA": [-1.2], "SW_IN": [100], "P": [0, 2.5], "RH": [80], "wind_height": [10]},
    ),
    "knmi hours": (
        "# STN,YYYYMMDD,HH,T,P\n260,20200101,1,12,10132\n260,20200101,2,15,10130\n",
        "KNMI hourly",
        "2020-01-01 00:00",
        {"TA": [1.2]},
    ),
    "dwd": (
        "STATIONS_ID;MESS_DATUM;QN_4; RSK; PM; TMK;eor\n 44;20200101;3;-999;990.0;1.5;eor\n 44;20200102;3;2.0;991;2;eor\n",
        "DWD daily",
        "2020-01-01 00:00",
        {"P": [NAN, 2], "PA": [99], "TA": [1.5]},
    ),
    "dwd hours": (
        "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;eor\n44;2020010101;3;1.5;eor\n44;2020010102;3;2.5;eor\n",
        "DWD hourly",
        "2020-01-01 00:00",
        {"TA": [1.5]},
    ),
    "ghcn": (
        days(
            "STATION,DATE,PRCP,PRCP_ATTRIBUTES,TMAX,TMAX_ATTRIBUTES", 'US1,2020-01-{:02},25,",,7",31,",I,7"'
        ),
        "NOAA GHCN-Daily",
        "2020-01-01 00:00",
        {"P": [2.5], "TMAX": [NAN]},
    ),
    "cdo": (
        days("STATION,NAME,DATE,PRCP,TMAX", "US1,Mill,2020-01-{:02},0.10,41"),
        "NOAA CDO standard",
        "2020-01-01 00:00",
        {"P": [2.54], "TMAX": [5]},
    ),
    "cdo metric": (
        days("STATION,NAME,DATE,PRCP,TMAX", "US1,Mill,2020-01-{:02},2.5,4.4"),
        "table",
        "2020-01-01 00:00",
        {"P": [2.5], "TMAX": [4.4]},
    ),
    "gsod": (
        "STATION,DATE,TEMP,WDSP,PRCP,PRCP_ATTRIBUTES\n01,2020-01-01,41.0,999.9,0.00,I\n01,2020-01-02,50,3.6,0.10,G\n",
        "NOAA GSOD",
        "2020-01-01 00:00",
        {"TA": [5], "WS": [NAN, 1.852], "P": [NAN, 2.54]},
    ),
    "ecad": (
        "STAID, SOUID, DATE, RR, Q_RR\n1,9,20200101,25,0\n1,9,20200102,900,1\n",
        "ECA&D",
        "2020-01-01 00:00",
        {"P": [2.5, NAN]},
    ),
    "power": (
        "NASA/POWER daily\nALLSKY_SFC_SW_DWN  light (kW-hr/m^2/day)\nYEAR,MO,DY,ALLSKY_SFC_SW_DWN,T2M\n"
        "2020,3,1,2.4,5\n2020,3,2,-999,6\n",
        "NASA POWER",
        "2020-03-01 00:00",
        {"SW_IN": [100, NAN], "TA": [5]},
    ),
    "open-meteo": (
        "latitude,longitude,elevation,utc_offset_seconds\n48.1,11.5,520.0,0\n\n"
        "time,wind_speed_10m_mean (km/h),sunshine_duration (s)\n2020-01-01,36,7200\n2020-01-02,18,0\n",
        "Open-Meteo",
        "2020-01-01 00:00",
        {"WS": [10], "SUNSHINE": [2], "wind_height": [10]},
    ),
    "cimis": (
        "Stn Id,Stn Name,Date,Hour (PST),Jul,Air Temp (F),qc\n6,A,4/2/2020,0100,93,41,Y\n6,A,4/2/2020,0200,93,99,S\n",
        "CIMIS",
        "2020-04-02 01:00",
        {"TA": [5, NAN]},
    ),
    "cma": (
        days("区站号,年,月,日,平均气温,20-20时累计降水量", "5,2015,1,{},37,31025"),
        "CMA tenths",
        "2015-01-01 00:00",
        {"TA": [3.7], "P": [2.5]},
    ),
    "hobo": (
        '"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1)"\n1,06/14/21 01:00:00 PM,41\n2,06/14/21 02:00:00 PM,50\n',
        "HOBO",
        "2021-06-14 13:00",
        {"TA": [5]},
    ),
    "easyflux": (
        TOA5 + '"FC_mass","FC_QC"\n"2022-07-01 00:30:00",0,0.04401,6\n"2022-07-01 01:00:00",1,0.1,7\n',
        "EasyFlux",
        "2022-07-01 00:00",
        {"NEE": [1, NAN]},
    ),
    "eddypro in five classes": (
        "filename,date,time,co2_flux,qc_co2_flux\nx,2022-07-01,00:30,1,4\nx,2022-07-01,01:00,2,5\n",
        "EddyPro",
        "2022-07-01 00:00",
        {"NEE": [1, NAN]},
    ),
    "biomet input": (
        "Timestamp_1,Timestamp_2,Timestamp_3,Ta_1_1_1\nyyyy,ddd,HHMM,C\n2020,32,0030,5\n2020,32,0100,6\n",
        "EddyPro biomet input",
        "2020-02-01 00:00",
        {"TA": [5]},
    ),
    "a flux's own flag": (daily("LE,LE_flag", "5,0", "6,2"), "table", "2020-01-01 00:00", {"LE": [5, NAN]}),
    "storage": (
        "TIMESTAMP_START,FC_PI_1_1_A,SC_PI\n202001010000,1,2\n202001010030,1,3\n",
        "FLUXNET",
        "2020-01-01 00:00",
        {"NEE": [3, 4]},
    ),
    "trace": (daily("rain", "T", "1.5"), "table", "2020-01-01 00:00", {"P": [0, 1.5]}),
    "grdc": (
        "# GRDC-No.: 63\nYYYY-MM-DD;hh:mm; Value\n2000-06-01;--:--; 4.5\n2000-06-02;--:--;-999.000\n",
        "GRDC",
        "2000-06-01 00:00",
        {"flow": [4.5, NAN]},
    ),
    "zrxp": (
        "#ZRXPVERSION2|*|SANR1|*|CNAMEQ|*|CUNITl/s|*|\n20160101001500 500 200\n20160101003000 -777 200\n"
        "#ZRXPVERSION2|*|SANR1|*|CNAMEW|*|CUNITcm|*|\n20160101001500 31\n20160101003000 32\n",
        "ZRXP",
        "2016-01-01 00:15",
        {"flow": [0.5, NAN], "level": [31]},
    ),
    "nrfa": (
        "database,id,nrfa-public\nstation,id,39\ndataType,parameter,Flow\ndataType,units,m3/s\n"
        "2000-06-01,4.5\n2000-06-02,,M\n2000-06-03,5\n",
        "NRFA",
        "2000-06-01 00:00",
        {"flow": [4.5, NAN, 5]},
    ),
    "camels": (
        "01000001 2000 06 01 1000.00 A\n01000001 2000 06 02 900.00 A:e\n",
        "CAMELS streamflow",
        "2000-06-01 00:00",
        {"flow": [28.3168, NAN]},
    ),
    "usgs in summer": (
        "agency_cd\tsite_no\tdatetime\ttz_cd\t1_00060\t2_00060\nUSGS\t01\t2020-07-01 01:00\tEDT\t1000\t\n"
        "USGS\t01\t2020-07-01 01:15\tEDT\t\t2000\n",
        "USGS rdb",
        "2020-07-01 00:00",
        {"flow": [28.3168, 56.6337]},
    ),
    "water data": (
        "time_series_id,monitoring_location_id,parameter_code,statistic_id,time,value,unit_of_measure,qualifier\n"
        "a1,USGS-01,00060,00003,2020-01-01,1000,ft^3/s,\na1,USGS-01,00060,00003,2020-01-02,9,ft^3/s,ESTIMATED\n",
        "USGS Water Data",
        "2020-01-01 00:00",
        {"flow": [28.3168, NAN]},
    ),
    "faostat": (
        "Area,Item,Element,Unit,Y2001,Y2002,Y2003\nX,Rye,Yield,kg/ha,1,2,3\nX,Rye,Production,t,7,8,9\n",
        "FAOSTAT",
        "2001-01-01 00:00",
        {"yield": [1, 2, 3], "production": [7]},
    ),
    "nass": (
        'Year,Period,State,Data Item,Value\n2001,YEAR,X,"OATS - YIELD, MEASURED IN BU / ACRE",60\n'
        '2001,YEAR - AUG FORECAST,X,"OATS - YIELD, MEASURED IN BU / ACRE",50\n'
        '2002,YEAR,X,"OATS - YIELD, MEASURED IN BU / ACRE",(D)\n',
        "NASS",
        "2001-01-01 00:00",
        {"yield": [60, NAN]},
    ),
    "long": (
        "date,parameter,unit,value\n2020-01-01,Tair,K,278.15\n2020-01-01,depth,m,2\n2020-01-02,Tair,K,280\n",
        "table",
        "2020-01-01 00:00",
        {"TA": [5], "depth": [2, NAN]},
    ),
    "years across": (
        "Yields\nregion,2003,2002,2001\nA,3,2,1\nB,6,5,4\n",
        "table",
        "2001-01-01 00:00",
        {"yield": [1, 2, 3, 4]},
    ),
    "months across": (
        "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,Annual\n2001,1,2,3,4,5,6,7,8,9,10,11,12,78\n",
        "table",
        "2001-01-01 00:00",
        {"value": range(1, 13)},
    ),
    "middles": (
        "time,x\n2020-01-01 00:15,1\n2020-01-01 00:45,2\n",
        "table",
        "2020-01-01 00:00",
        {"x": [1, 2]},
    ),
    "eight days": (
        "date,x\n2019-12-19,1\n2019-12-27,2\n2020-01-01,3\n2020-01-09,4\n",
        "table",
        "2019-12-19 00:00",
        {"x": [1, 2, 3, 4]},
    ),
    "ten days": (
        "date,x\n2021-01-11,1\n2021-01-21,2\n2021-02-01,3\n2021-02-11,4\n",
        "table",
        "2021-01-11 00:00",
        {"x": [1, 2, 3, 4]},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_providers_file(case):
    text, format, first, expected = CASES[case]
    table = read(text)
    assert (table.format, times(table)[0]) == (format, first)
    for name, values in expected.items():
        np.testing.assert_allclose(table.measured(name)[: len(values)], values, atol=1e-3)


def test_every_shared_sample_is_read_rightly_or_asked_about():
    """The listing's last column describes the known faults of the reader. Their rows are left out."""
    listing = real_file("../files/expected.csv")
    expected = pd.read_csv(listing)
    for row in expected[expected["at_0.3.0"].isna()].itertuples():
        table = read_table([listing.with_name(row.file)])
        found = describe(table)
        # The times in this file are of 2008, though the listing has 2022.
        start = row.start.replace("2022", "2008") if row.file == "eddypro_biomet_input.csv" else row.start
        assert (found["rows"], found["start"]) == (row.rows, start), row.file
        if row.may_refuse == "yes" and row.variable in table.refused:
            assert f"data.units.{row.variable}" in table.refused[row.variable]
        else:
            assert found["variables"][row.variable]["mean"] == pytest.approx(row.mean, rel=1e-3), row.file


def test_a_stations_place_goes_from_the_header_into_the_site_table():
    table = read("# STN LON LAT ALT NAME\n# 260: 5.180 52.100 1.90 De Bilt\n" + CASES["knmi"][0])
    assert table.sites.loc["260"].to_dict() == {"latitude": 52.1, "longitude": 5.18, "elevation": 1.9}


def test_an_archives_metadata_is_no_data():
    with zipfile.ZipFile("klima.zip", "w") as archive:
        archive.writestr("produkt.txt", CASES["dwd"][0])
        archive.writestr("Metadaten.txt", "Stations_ID;Von_Datum;Anzahl\n44;01.01.1971;3\n44;15.03.1980;1\n")
    assert len(read_table(["klima.zip"])) == 2


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf(engine):
    rain = xarray.DataArray(np.full((2, 1, 1), 1 / 1800), dims=["time", "y", "x"], attrs={"units": "kg/m2/s"})
    data = xarray.Dataset(
        {"Precip": rain, "Qle": (rain * 0 + 7).assign_attrs(units="W/m2"), "latitude": (("y", "x"), [[50.0]])}
    )
    data.assign_coords(time=pd.date_range("2010", periods=2, freq="30min")).to_netcdf(
        "site.nc", engine=engine
    )
    assert read_table(["site.nc"]).matrix(["P", "LE", "latitude"])[0] == pytest.approx([1, 7, 50])


def test_a_users_own_format_is_kept_by_a_model():
    write("own.yaml", (ROOT / "tests/fixtures/version-1/format.yaml").read_text())
    options = DataOptions(format="own.yaml")
    table = read_table([write("a.csv", "tag,LT\n20200101,57\n20200102,888\n")], options)
    np.testing.assert_allclose(table.values("TA"), [5.7, NAN])
    stored = InputSchema.of(table, options, ["TA"]).model_dump_json()
    Path("own.yaml").unlink()
    np.testing.assert_allclose(
        read_table(["a.csv"], InputSchema.model_validate_json(stored)).values("TA"), [5.7, NAN]
    )


@pytest.mark.parametrize(
    ("given", "cause"), [("KNMI dayly", "KNMI daily"), ({"name": "x", "marks": ["("]}, "regular expression")]
)
def test_a_bad_format_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        read(daily("x", 1, 2), format=given)


def test_a_model_that_was_saved_without_formats_reads_as_it_did():
    variables = {"RH": {"column": "RH", "unit": "%", "source_unit": "%"}}
    schema = InputSchema.model_validate(
        {"options": {}, "variables": variables, "step": "86400s", "name": "a"}
    )
    assert read_table([write("a.csv", CASES["knmi"][0])], schema).values("RH")[1] == 25


def test_a_column_that_may_be_the_month_is_asked_about():
    text = "Year,Mois,Day,x\n2020,6,1,5\n2020,6,2,6\n"
    with pytest.raises(InputError, match=r"'Mois' may be the month.*data\.time"):
        read(text)
    assert times(read(text, time=["Year", "Mois", "Day"]))[0] == "2020-06-01 00:00"


def test_a_plain_file_with_the_times_of_a_logger_is_aligned_with_it():
    rows = "2022-07-01 00:30:00,1\n2022-07-01 01:00:00,2\n"
    assert read("TIMESTAMP,RECORD\n" + rows, "time,x\n" + rows).matrix(["RECORD", "x"]).tolist() == [
        [1, 1],
        [2, 2],
    ]
