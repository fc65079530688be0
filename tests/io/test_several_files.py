import zipfile

import numpy as np
import pytest

from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.read import read_table
from tests.io.reading import daily, noted, read, write

LATER = "date,{}\n2020-01-03,{}\n2020-01-04,{}\n"


def test_a_folder_a_glob_and_an_archive_hold_the_same():
    write("in/x_2019.csv", daily("x", 1, 2))
    write("in/x_2020.CSV", LATER.format("X", 3, 4))
    write("in/readme.txt", "Measured at the lake, by us.\n")
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in ("x_2019.csv", "x_2020.CSV", "readme.txt"):
            archive.write(f"in/{name}")
    for paths in (["in"], ["in/x_*"], ["all.zip"], ["in", "in/x_2019.csv"]):
        table = read_table(paths)
        assert (list(table.values("x")), table.name) == ([1, 2, 3, 4], "x")
    assert noted(read_table(["in"]), "readme.txt holds no table")
    with pytest.raises(InputError, match=r"readme\.txt holds no table"):
        read_table(["in/x_2019.csv", "in/readme.txt"])


def test_a_column_may_change_its_name_and_unit_between_years():
    table = read(daily("TA", 1, 2), LATER.format("Tair (K)", 276.15, 277.15))
    assert table.values("TA") == pytest.approx([1, 2, 3, 4])
    assert noted(table, "TA comes from TA and Tair (K)")
    with pytest.raises(InputError, match=r"cm in a\.csv, but in m in b\.csv"):
        read(daily("level (cm)", 1, 2), LATER.format("level (m)", 3, 4)).values("level")


def test_two_sensors_of_one_period_are_not_mixed():
    table = read(daily("Tair", 5, 6), daily("TA", 1, ""))
    np.testing.assert_array_equal(table.matrix(["TA", "Tair"]), [[1, 5], [np.nan, 6]])


def test_overlaps_that_disagree_are_named():
    texts = daily("x", 1, "", 3), daily("x", 1, 2, 30)
    with pytest.raises(InputError, match=r"2020-01-03.*3 in a\.csv, line 4, but 30 in b\.csv, line 4"):
        read(*texts)
    assert list(read(*texts, overlaps="first").values("x")) == [1, 2, 3]
    assert list(read(*texts, overlaps="last").values("x")) == [1, 2, 30]
    assert read(*texts, series="file").series == ["a", "b"]


def test_a_measured_value_wins_over_a_filled_one():
    assert list(read(daily("LE,LE_QC", "9,1", "2,0"), daily("LE,LE_QC", "1,0", "9,2")).measured("LE")) == [
        1,
        2,
    ]


def test_sites_are_stacked_and_a_weather_file_joins_the_only_one():
    north, south = (
        write("FLX_XX-Nor_HH.csv", daily("x", 1, 2)),
        write("s.csv", "# Site: XX-Sou\n" + daily("x", 3, 4)),
    )
    both = read_table([north, south])
    assert (both.series, both.name) == (["XX-Nor", "XX-Sou"], "XX-Nor+XX-Sou")
    joined = read_table([write("weather.csv", daily("y", 5, 6)), north])
    assert (joined.name, joined.matrix(["x", "y"]).tolist()) == ("XX-Nor", [[1, 5], [2, 6]])


def test_files_without_an_id_get_names_that_differ():
    paths = ["lake/data.csv", "bog/data.csv", "plot.1.csv", "plot.2.csv"]
    names = [read_table([write(path, daily("x", 1, 2))]).name for path in paths]
    assert names == ["lake-data", "bog-data", "plot.1", "plot.2"]


def test_folders_tell_apart_files_of_one_name():
    paths = [
        write(f"{folder}/flux.csv", daily("x", n, n))
        for n, folder in enumerate(["XX-Nor", "XX-Sou", "bog", "fen"])
    ]
    assert read_table(paths[:2]).series == ["XX-Nor", "XX-Sou"]
    assert read_table(paths[2:], DataOptions(series="file")).series == ["bog-flux", "fen-flux"]
    assert (
        len(read_table([write("LE-obs.csv", daily("x", 1, 2)), write("TA-obs.csv", daily("y", 1, 2))])) == 2
    )


def test_files_of_different_steps_are_refused():
    hours = "time,y\n" + "".join(f"2020-01-0{1 + h // 24} {h % 24:02}:00,1\n" for h in range(48))
    with pytest.raises(InputError, match=r"a\.csv has a step of 1 d, but the other files have 1 h"):
        read(daily("x", *range(28)), hours)


def crops(header, *labels):
    return "\n".join(
        [
            f"year,{header},yield",
            *(f"{y},{label},{y + n}" for y in (2000, 2001) for n, label in enumerate(labels)),
        ]
    )


def test_text_columns_tell_series_apart_where_only_one_choice_does():
    table = read(crops("state,code,crop", "Iowa,IA,corn", "Iowa,IA,soy", "Ohio,OH,corn"))
    assert table.series == ["Iowa/corn", "Iowa/soy", "Ohio/corn"]
    assert noted(table, "told apart by state and crop")
    doubtful = "year,a,b,x\n2000,p,r,1\n2000,q,s,2\n2001,p,s,3\n2001,q,r,4\n"
    with pytest.raises(InputError, match=r"data\.series"):
        read(doubtful)
    assert read(doubtful, series="b").series == ["r", "s"]


def test_station_names_that_differ_in_case_are_one_unless_they_share_a_time():
    assert read(daily("station,x", "bewdley,1", "Bewdley,2", "Bewdley ,3")).series == ["Bewdley"]
    assert read(crops("station", "a", "A")).series == ["a", "A"]
    with pytest.raises(InputError, match="line 3: the column 'station' is empty"):
        read(daily("station,x", "a,1", ",2"))
