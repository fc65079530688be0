import pandas as pd
import pytest

from fluxml.data.splits import SplitOptions, choose_split
from fluxml.errors import InputError


def edges(first, last, freq="D", seconds=86400, **options):
    split = choose_split(pd.date_range(first, last, freq=freq), SplitOptions(**options), seconds)
    return [str(edge.date()) for edge in split.edges]


def test_the_last_whole_year_is_tested_and_the_one_before_validates():
    assert edges("2013-05-01", "2018-06-01") == ["2013-05-01", "2016-01-01", "2017-01-01", "2018-01-01"]


def test_a_short_record_is_split_by_shares():
    assert edges("2020-01-01", "2020-04-09")[1:3] == ["2020-03-01", "2020-03-21"]


def test_the_last_test_date_is_inclusive():
    assert edges("2010-01-01", "2018-06-01", test_from="2017-01-01", test_to="2017-03-31")[3] == "2017-04-01"


def test_annual_data_takes_plain_years():
    found = edges("1990", "2019", "YS", 365 * 86400, test_from=2010, test_to=2015)
    assert found[2:] == ["2010-01-01", "2016-01-01"]


@pytest.mark.parametrize(
    "options",
    [
        {"test_from": "2030-01-01"},
        {"test_from": "2000-01-01"},
        {"validation_from": "2018-05-01", "test_from": "2017-01-01"},
    ],
)
def test_an_empty_period_is_refused(options):
    with pytest.raises(InputError, match="has no measured target"):
        edges("2013-05-01", "2018-06-01", **options)
