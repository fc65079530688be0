import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fluxml.data.windows import Windows

POSITION = np.r_[np.arange(30), np.arange(20)]


def test_trailing_means_and_lags_stay_inside_their_series():
    values = np.arange(50.0)[:, None]
    summary = Windows(values, ("a",), POSITION, np.array([29, 31]), history=4).summary()
    np.testing.assert_array_equal(summary, [[29, 28, 27, 27.5], [31, 30, np.nan, 30.5]])


@given(st.sets(st.integers(0, 49), min_size=1), st.integers(1, 12), st.integers(0, 11))
def test_chunks_hold_each_sample_once_at_its_own_step(rows, length, shift):
    rows = np.array(sorted(rows))
    ends, samples = Windows(np.zeros((50, 1)), ("a",), POSITION, rows, 5).chunks(length, shift)
    chunk, step = np.nonzero(samples >= 0)
    np.testing.assert_array_equal(samples[chunk, step], np.arange(len(rows)))
    np.testing.assert_array_equal(ends[chunk] - (length - 1 - step), rows)
    np.testing.assert_array_equal(ends[chunk] >= 30, rows >= 30)
