"""A table written in a random dialect reads back as the same table."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fluxml.data.options import DataOptions
from fluxml.io.read import read_table
from tests.io.reading import write

# For each variable: its range, its names, and its units with the way there from the canonical one.
VARIABLES = {
    "TA": ((-20, 35), ["TA", "Tair", "air temperature"], {"°C": (1, 0), "K": (1, 273.15), "degF": (1.8, 32)}),
    "RH": ((20, 100), ["RH", "relative_humidity"], {"%": (1, 0), "fraction": (0.01, 0)}),
    "NEE": ((-30, 15), ["NEE", "FC"], {"umol/m2/s": (1, 0), "mg CO2 m-2 s-1": (0.04401, 0)}),
    "PA": ((90, 103), ["PA", "air_pressure"], {"kPa": (1, 0), "hPa": (10, 0), "Pa": (1000, 0)}),
}
STATIONS = {
    "utf-8": ["Düsseldorf", "长白山, 1"],
    "utf-8-sig": ["007", "NA"],
    "utf-16": ["Мига", "#2"],
    "gbk": ["长白山", "千烟洲"],
    "latin-1": ["Düsseldorf", "Orléans"],
}


def _ends_of_days(time):
    before = time - pd.Timedelta(minutes=1)
    return {"date": before.strftime("%Y-%m-%d"), "time": time.strftime("%H:%M").str.replace("00:00", "24:00")}


def _with_offsets(time):
    return {"time": time.tz_localize("Etc/GMT-1").tz_convert("Europe/Berlin").map(pd.Timestamp.isoformat)}


TIMES = [
    lambda t: {"time": t.strftime("%Y-%m-%dT%H:%M:%S")},
    lambda t: {"when": t.strftime("%Y/%m/%d %H:%M")},
    lambda t: {"TIMESTAMP_START": t.strftime("%Y%m%d%H%M")},
    lambda t: {"datetime": t.strftime("%d.%m.%Y %H:%M")},
    lambda t: {"timestamp": t.strftime("%m/%d/%Y %I:%M %p")},
    lambda t: {"date": t.strftime("%d %b %Y"), "time": t.strftime("%H:%M:%S")},
    lambda t: {"date": t.strftime("%Y%m%d"), "time": t.strftime("%H%M")},
    lambda t: {"year": t.year, "month": t.month, "day": t.day, "hour": t.hour, "minute": t.minute},
    lambda t: {"year": t.year, "doy": t.day_of_year, "hour": t.hour + t.minute / 60},
    lambda t: {"year": t.year, "doy": np.round(t.day_of_year + t.hour / 24 + t.minute / 1440, 4)},
    _ends_of_days,
    _with_offsets,
]
CHINESE_TIMES = [
    lambda t: {"年": t.year, "月": t.month, "日": t.day, "时": t.hour, "分": t.minute},
    lambda t: {"时间": [f"{s.year}年{s.month}月{s.day}日 {s.hour}:{s.minute:02}" for s in t]},
]


def truth(rng, stations):
    time = pd.date_range("2021-03-27 20:00", periods=30, freq="30min")  # across midnight and a clock change
    frame = pd.DataFrame({"time": np.tile(time, 2), "series": np.repeat(stations, len(time))})
    for name, (bounds, _, _) in VARIABLES.items():
        frame[name] = np.where(
            rng.random(len(frame)) < 0.15, np.nan, rng.uniform(*bounds, len(frame)).round(2)
        )
    return frame


def as_rows(frame, pick, rng, encoding):
    """The header's rows and the data's, with NaN for a missing number."""
    stamp = pick(TIMES + (CHINESE_TIMES if encoding != "latin-1" else []))(pd.DatetimeIndex(frame["time"]))
    columns = {name: list(values) for name, values in stamp.items()} | {"station": list(frame["series"])}
    units, place = dict.fromkeys(columns, ""), pick(["row", "header", "square"])
    for name, (_, names, scales) in VARIABLES.items():
        unit, label = pick(list(scales)), pick(names)
        label = {"row": label, "header": f"{label} ({unit})", "square": f"{label} [{unit}]"}[place]
        columns[label], units[label] = list((frame[name] * scales[unit][0] + scales[unit][1]).round(8)), unit
    order = list(rng.permutation(list(columns))) if pick([False, True]) else list(columns)
    case = pick([str, str.upper, str.lower])
    head = pick([[], [["Tower data"], []], [["# exported", "2024-05-01"], ["Latitude", "45.2"], []]])
    head = [*head, [case(name) for name in order], *([[units[name] for name in order]] * (place == "row"))]
    rows = [list(row) for row in zip(*(columns[name] for name in order), strict=True)]
    rows += rows[3:6] * pick([0, 1])
    rows = [rows[i] for i in rng.permutation(len(rows))] if pick([False, True]) else rows
    rows[5:5] = pick([[], [[]], [[""] * len(order)], [["# sensor cleaned"]]])
    return head, rows


def as_text(head, rows, pick, encoding):
    separator, missing = pick(",;\t|"), pick(["", "NA", "NAN", "-9999", "-99999", "n/a", "-6999.0", "#N/A"])
    mark, quoting = pick(".,"), pick([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    pad = pick(["{}", " {} "])

    def cell(value):
        number = isinstance(value, float)
        return pad.format(
            (missing if np.isnan(value) else repr(float(value))).replace(".", mark) if number else value
        )

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=pick(["\n", "\r\n", "\r"]))
    writer.writerows([*head, *([cell(value) for value in row] for row in rows)])
    return text.getvalue().encode(encoding)


def as_workbook(head, rows):
    content = io.BytesIO()
    book = openpyxl.Workbook()
    for row in [*head, *rows]:
        book.active.append([None if pd.isna(cell) else cell for cell in row])
    book.save(content)
    return content.getvalue()


def packed(content, how):
    if how != "zip":
        return gzip.compress(content) if how == "gzip" else content
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("inner/table.txt", content)
    return archive.getvalue()


def assert_same(table, frame):
    found = table.frame[list(frame)].sort_values(["series", "time"], ignore_index=True)
    wanted = frame.sort_values(["series", "time"], ignore_index=True)
    pd.testing.assert_frame_equal(found, wanted, check_dtype=False, atol=1e-6)


@settings(max_examples=150)
@given(st.data(), st.integers(0, 2**32))
def test_any_dialect_reads_back(data, seed):
    def pick(choices):
        return choices[data.draw(st.integers(0, len(choices) - 1))]

    rng, encoding = np.random.default_rng(seed), pick(list(STATIONS))
    frame = truth(rng, STATIONS[encoding])
    head, rows = as_rows(frame, pick, rng, encoding)
    content = as_workbook(head, rows) if pick(range(6)) == 5 else as_text(head, rows, pick, encoding)
    assert_same(read_table([write("table", packed(content, pick(["", "gzip", "zip"])))]), frame)


@given(st.integers(0, 2**32), st.integers(1, 29), st.integers(0, 5))
def test_any_division_into_files_reads_back(seed, cut, overlap):
    rng = np.random.default_rng(seed)
    frame, paths = truth(rng, ["a", "b"]), []
    step = frame.groupby("series").cumcount()
    for rows in (step < cut + overlap, step >= cut):
        for names in (["TA", "RH"], ["NEE", "PA"]):
            part = frame.loc[rows, ["time", "series", *names]]
            paths.append(f"{len(paths)}.parquet" if rng.random() < 0.5 else f"{len(paths)}.csv")
            (part.to_parquet if "parquet" in paths[-1] else part.to_csv)(paths[-1], index=False)
    assert_same(read_table(list(rng.permutation(paths)), DataOptions(series="series")), frame)
