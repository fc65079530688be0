"""Which files `--each` takes for one series."""

import re
from pathlib import Path

import pandas as pd
import pytest

import fluxml
from fluxml.data.options import DataOptions, Site
from fluxml.sources.series import SeriesSources


def write(paths):
    """Each file has ten days of its own, in the year that its path names or else in 2020. Its value is its number."""
    for number, path in enumerate(paths):
        year = re.search(r"202\d|$", path)[0] or "2020"
        days = pd.date_range(year, periods=100)[10 * number : 10 * number + 10]
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"date": days, "level": number}).to_csv(path, index=False)
    return paths


def files_by_series(paths, **options):
    sources = SeriesSources(write(paths), DataOptions(**options), Site(), None)
    found = {}
    for name in sources.names:
        table = sources.table(name)
        assert table.series == [name]
        found[name] = [paths[int(number)] for number in table.frame["level"].dropna().unique()]
    return found


def assert_grouped(expected, **options):
    assert files_by_series([path for paths in expected.values() for path in paths], **options) == expected


@pytest.mark.parametrize(
    "expected",
    [
        {"north": ["north/data/north.csv"], "south": ["south/data/south.csv"]},
        {"a": ["a/data/flux.csv", "a/data/more.csv"], "b": ["b/data/flux.csv"], "c": ["c/flux.csv"]},
        {"a": ["a/2020/x.csv"], "b": ["b/2020/x.csv"]},
        {"a": ["a/2020/x.csv", "a/2021/x.csv"], "b": ["b/2020/x.csv"]},
        {"a": ["a/2020/raw/x.csv", "a/2021/raw/x.csv"], "b": ["b/2021/raw/x.csv"]},
        {"DE-Lake": ["DE/Lake/x.csv"], "US-Lake": ["US/Lake/x.csv"]},
        {"2009": ["2009/data/x.csv"], "2044": ["2044/data/x.csv"]},
        {"a": ["old/a/x.csv"], "new-a": ["new/a/data/x.csv"], "b": ["new/b/data/x.csv"]},
    ],
    ids=lambda expected: "+".join(paths[0] for paths in expected.values()),
)
def test_sites_whose_folders_have_one_name_are_kept_apart(expected):
    assert_grouped(expected)


@pytest.mark.parametrize(
    "expected",
    [
        {"north": ["data/north.csv"], "south": ["data/south.csv"]},
        {"north": ["north/first.csv", "north/second.csv"], "south": ["south/first.csv"]},
        {"north": ["2020/north/x.csv", "2021/north/x.csv"], "south": ["2020/south/x.csv"]},
        {"north": ["flux/north/x.csv", "met/north/x.csv"], "south": ["flux/south/x.csv"]},
        {"US-Tw3": ["a/data/US-Tw3.csv", "b/data/US-Tw3.csv"], "US-Me2": ["c/data/US-Me2.csv"]},
    ],
    ids=lambda expected: "+".join(paths[0] for paths in expected.values()),
)
def test_a_sites_files_are_joined_under_the_name_that_its_models_have(expected):
    assert_grouped(expected)


def test_files_of_one_name_are_series_of_their_own_if_the_user_says_so():
    expected = {
        "a-data-x": ["a/data/x.csv"],
        "b-data-x": ["b/data/x.csv"],
        "c-x": ["c/x.csv"],
        "y": ["c/y.csv"],
    }
    paths = write([path for paths in expected.values() for path in paths])
    assert fluxml.read(paths, series="file").series == list(expected)
    assert_grouped(expected, series="file")


def test_each_fits_a_model_for_two_towers_in_folders_called_data(tower):
    for site, rows in {"north": tower[:1440], "south": tower[1440:]}.items():
        Path(site, "data").mkdir(parents=True)
        rows.to_csv(f"{site}/data/{site}.csv", index=False)
    board = fluxml.run("nee", "*/data/*.csv", each=True, models=["ridge"], inputs=["LE"], track=False)
    assert sorted(set(board.table["series"])) == ["north", "south"]
