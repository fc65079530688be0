"""Filling a frame without tracking or a report."""

from fluxml.execution.executor import Executor
from fluxml.io.read import frame_to_table
from fluxml.settings import nested
from fluxml.studies.gapfill.config import Gapfill
from fluxml.tower.methods import FillData
from fluxml.tower.products import make_products
from fluxml.tower.record import prepare_record

MISSING = -9999
SMALL = {
    "residual": {"trees": 20, "leaves": 8, "learning_rate": 0.15},
    "boosting": {"trees": 20, "leaves": 8, "learning_rate": 0.2},
    "tcn": {"blocks": 1, "channels": 4, "epochs": 1},
    "weather_boosting": {"trees": 40, "leaves": 12, "learning_rate": 0.15},
    "weather_ann": {"hidden": 16, "epochs": 3},
}


def settings_of(**keys):
    return Gapfill.parse(nested({"method": "mds", "ustar": 0.25, "despike": "none", "params": SMALL} | keys))


def record_of(raw, **keys):
    return prepare_record(frame_to_table(raw), settings_of(**keys))


def data_of(raw, **keys):
    return FillData.of(record_of(raw, **keys), settings_of(**keys))


def products_of(raw, **keys):
    return make_products(record_of(raw, **keys), settings_of(**keys), Executor(1))


def rows_of(first_day, days):
    """A slice for `.loc`, which includes its end."""
    return slice(first_day * 48, (first_day + days) * 48 - 1)
