import numpy as np
import pytest

from fluxml.data.cleaning import interpolated, without_spikes
from fluxml.data.network import place_stations
from fluxml.errors import InputError

NAN = np.nan


def test_single_gaps_are_linear_longer_ones_noisy_and_the_ends_stay_empty():
    window = np.array([[NAN, 0, NAN, 2, NAN, NAN, 5, NAN]])
    np.testing.assert_array_equal(
        interpolated(window, np.full((1, 8), 0.5)), [[NAN, 0, 1, 2, 3.5, 4.5, 5, NAN]]
    )


def test_a_spike_is_an_outlier_but_a_trend_a_jump_and_the_last_value_are_not():
    window = np.array([[0.0, 1, 9, 3, 4, 12, 13, 30]])
    assert np.isnan(without_spikes(window, np.array(-2), np.array(2))).tolist() == [
        [i == 2 for i in range(8)]
    ]


def test_tributaries_lie_beside_the_main_stem_one_row_above_where_they_join():
    places = place_stations(list("abcdxy"), {"a": "b", "b": "c", "c": "d", "x": "c", "y": "d"})
    assert places == {"a": (0, 0), "b": (1, 0), "x": (1, 1), "c": (2, 0), "y": (2, 1), "d": (3, 0)}


@pytest.mark.parametrize(("layout", "message"), [({"a": "b", "b": "a"}, "circle"), ({"a": "z"}, "'z'")])
def test_an_impossible_layout_is_refused(layout, message):
    with pytest.raises(InputError, match=message):
        place_stations(["a", "b"], layout)
