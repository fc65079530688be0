"""Chronological training, validation and test periods."""

from datetime import date
from enum import IntEnum
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from fluxml.data.table import DAY, Table
from fluxml.errors import InputError
from fluxml.settings import Settings

YEAR = pd.DateOffset(years=1)
SLACK = pd.Timedelta(days=15)  # a year whose record stops this near its edges still counts as whole


class Role(IntEnum):
    UNUSED = 0
    TRAIN = 1
    VALIDATION = 2
    TEST = 3


def _spelled(value: Any) -> str:
    text = value.isoformat() if isinstance(value, date) else str(value)
    if not text[:4].isdigit() or pd.isna(pd.to_datetime(text, format="ISO8601", errors="coerce")):
        raise ValueError("write a date as 2017-01-31, or a plain year")
    if pd.Timestamp(text).tzinfo:
        raise ValueError("write the time as the data's clock shows it, without a zone")
    return text


Date = Annotated[str, BeforeValidator(_spelled)]
Period = tuple[Date, Date]  # from the first, up to but not including the second
Share = Annotated[float, Field(gt=0, lt=0.5)]


class SplitOptions(Settings):
    train_from: Date | None = None
    validation_from: Date | None = None
    test_from: Date | None = None
    test_to: Date | None = None
    by_share: bool = False  # use the shares even where the record has whole years
    validation_share: Share = 0.2
    test_share: Share = 0.2
    last_years: int | None = Field(None, ge=1, le=1000)  # of each series, up to the end of its test period
    folds: int | None = Field(None, ge=1, le=100)  # None: several only where one test period is too little


class Months(Settings):
    """Of every `cycle` months, the one numbered `turn` is tested, and every fourth from the second after it validates.

    Rows within `buffer` seconds of a test month are not used. Without `tested`, those months are trained on.
    """

    cycle: int
    turn: int
    buffer: int
    tested: bool = True

    def roles(self, time: pd.DatetimeIndex) -> np.ndarray:
        def place(shift: int) -> np.ndarray:
            moved = time + pd.Timedelta(seconds=shift)
            return (12 * moved.year.to_numpy() + moved.month.to_numpy() - 1 - self.turn) % self.cycle

        own = place(0)
        near = (place(-self.buffer) == 0) | (place(self.buffer) == 0)
        cases = [(own == 0) & self.tested, near & self.tested, own % 4 == 2]
        return np.select(cases, [Role.TEST, Role.UNUSED, Role.VALIDATION], Role.TRAIN)


class Split(Settings):
    """Each period runs from its own start up to, but not including, the next.

    `months` divides the whole span otherwise, and `own` has the series that have dates of their own.
    Training rows validate where `neighbours_validate`, and only test rows are used where `neighbours_test`.
    """

    train_from: Date
    validation_from: Date
    test_from: Date
    test_until: Date
    months: Months | None = None
    own: dict[str, "Split"] = {}
    neighbours_validate: list[Period] = []
    neighbours_test: list[Period] = []

    @property
    def edges(self) -> pd.DatetimeIndex:
        starts = [self.train_from, self.validation_from, self.test_from, self.test_until]
        return pd.DatetimeIndex([pd.Timestamp(start) for start in starts])

    @property
    def validation_period(self) -> Period:
        return self.validation_from, self.test_from

    @property
    def test_period(self) -> Period:
        return self.test_from, self.test_until

    def roles(self, time: pd.DatetimeIndex | pd.Series, series: pd.Series | None = None) -> np.ndarray:
        time = pd.DatetimeIndex(time)
        roles = (self.edges.searchsorted(time, side="right") % 4).astype(np.int8)
        if self.months:
            roles = np.where(roles, self.months.roles(time), Role.UNUSED).astype(np.int8)
        for start, end in self.neighbours_validate:
            roles[(time >= start) & (time < end) & (roles == Role.TRAIN)] = Role.VALIDATION
        for start, end in self.neighbours_test:
            roles[(time >= start) & (time < end) & (roles != Role.TEST)] = Role.UNUSED
        if self.own and series is not None:
            for name, rows in series.groupby(series, observed=True).indices.items():
                if name in self.own:
                    roles[rows] = self.own[name].roles(time[rows])
        return roles

    def of(self, table: Table) -> np.ndarray:
        """The period of each of a table's rows."""
        return self.roles(table.time, table.frame["series"])

    def without_test(self, until: pd.Timestamp) -> "Split":
        """For a model of all rows: what was tested validates, or with `months` trains."""
        end = {"test_from": until.isoformat(), "test_until": until.isoformat()}
        if self.months:
            return self.model_copy(update=end | {"months": self.months.model_copy(update={"tested": False})})
        own = {name: split.without_test(until) for name, split in self.own.items()}
        neighbours = {"neighbours_validate": self.neighbours_test, "neighbours_test": []}
        return self.model_copy(update=end | neighbours | {"validation_from": self.test_from, "own": own})


def choose_split(times: pd.DatetimeIndex, options: SplitOptions, step_seconds: float) -> Split:
    """Complete the user's dates, given the times at which the target was measured."""
    start = pd.Timestamp(options.train_from) if options.train_from else times.min()
    until = _end_of(options.test_to) if options.test_to else times.max() + pd.Timedelta(seconds=1)
    span = f"The target is measured from {times.min()} to {times.max()}"
    times = times[(times >= start) & (times < until)].unique().sort_values()
    if len(times) < 3:
        raise InputError(
            f"Fewer than three times lie in the split's period. {span}; check the split.* dates."
        )
    by_year = not options.by_share and step_seconds < 28 * DAY
    validation = pd.Timestamp(options.validation_from) if options.validation_from else None

    if options.test_from:
        test = pd.Timestamp(options.test_from)
    else:
        year_end = pd.Timestamp(year=(times[-1] + SLACK).year, month=1, day=1)
        test = year_end - YEAR
        room = validation < test if validation else times[0] <= test - 2 * YEAR + pd.Timedelta(days=183)
        if by_year and room and {test.year - 1, test.year} <= set(times.year):
            until = until if options.test_to else year_end
        else:
            test = _last_share(times, options.test_share)
    if validation is None:
        before = times[times < test]
        validation = test - YEAR
        if len(before) and not (
            by_year and before[0] <= validation - pd.Timedelta(days=182) and before[-1] > validation
        ):
            validation = _last_share(before, options.validation_share / (1 - options.test_share))

    periods = {"training": (start, validation), "validation": (validation, test), "test": (test, until)}
    for name, (first, last) in reversed(periods.items()):
        if not ((times >= first) & (times < last)).any():
            raise InputError(
                f"The {name} period, from {first} until {last}, has no measured target. {span}; "
                "check split.train_from, split.validation_from, split.test_from and split.test_to."
            )
    if options.last_years:
        start = max(start, until - options.last_years * YEAR)
        if start >= validation:
            return choose_split(
                times, options.model_copy(update={"train_from": start, "last_years": None}), step_seconds
            )
    return Split(train_from=start, validation_from=validation, test_from=test, test_until=until)


def _last_share(times: pd.DatetimeIndex, share: float) -> pd.Timestamp:
    return times[-max(1, round(len(times) * share))]


def _end_of(text: str) -> pd.Timestamp:
    """The first instant after an inclusive year, month, day or time."""
    return (pd.Period(text) + 1).start_time
