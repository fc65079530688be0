"""Reading files: beside a bare pandas.read_csv, at ten times the size, and the start of the command."""

import gzip
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import ROOT, Bench, Row, timed
from fluxml.io.read import read_table

TOWER = "flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz"
MAX_RATIO, TIMES, MAX_GROWTH = 2, 10, 12
# A fresh process's seconds for one read, and how far that raised its peak memory, in MB (Linux only).
ONE_READ = """
import pathlib, re, sys, time
from fluxml.io.read import read_table

def peak():
    return int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1024

read_table(sys.argv[1:2])
before, started = peak(), time.perf_counter()
read_table(sys.argv[2:])
print(time.perf_counter() - started, peak() - before)
"""


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def beside_pandas(what: str, path: Path) -> Row:
    ours, theirs = [], []
    for _ in range(5):  # in turns, so that a busy moment hits both
        seconds, table = timed(lambda: read_table([path]))
        ours.append(seconds)
        seconds, raw = timed(lambda: pd.read_csv(path, skiprows=2))
        theirs.append(seconds)
    same = np.array_equal(table.measured("NEE"), raw["FC"].replace(-9999, np.nan), equal_nan=True)
    ratio = min(ours) / min(theirs)
    return Row(
        f"read US-Tw3, {what}",
        f"{min(ours):.2f} s",
        f"pandas.read_csv {min(theirs):.2f} s",
        f"{ratio:.2f}× the time",
        f"at most {MAX_RATIO}×",
        ratio <= MAX_RATIO and same,
        "the same NEE" if same else "NEE differs",
    )


def lengthened(text: bytes, path: Path) -> Path:
    """The record again and again, eight years later each time so that the leap days stay."""
    start = text.index(b"\n2013")
    with path.open("wb") as file:
        file.write(text[:start])
        for shift in range(0, 8 * TIMES, 8):

            def later(match: re.Match[bytes], shift: int = shift) -> bytes:
                return b"\n%d%s%d" % (int(match[1]) + shift, match[2], int(match[3]) + shift)

            file.write(re.sub(rb"\n(\d{4})(\d{8},)(\d{4})", later, text[start:].rstrip()))
    return path


def scaling(small: Path, once: Path, many: Path) -> Iterator[Row]:
    results = [[python("-c", ONE_READ, small, path).split() for _ in range(2)] for path in (once, many)]
    best = np.array(results, float).min(axis=1).T
    for what, unit, (one, ten) in zip(["time", "peak memory"], ["s", "MB"], best, strict=True):
        yield Row(
            f"{what} for {TIMES} times the rows of US-Tw3",
            f"{ten:.1f} {unit}",
            f"once {one:.2f} {unit}",
            f"{ten / one:.1f}×",
            f"linear: at most {MAX_GROWTH}×",
            bool(ten / one <= MAX_GROWTH),
        )


def start_up(small: Path) -> Iterator[Row]:
    for arguments, limit in [(["--help"], 0.3), (["inspect", small], 1.5)]:
        seconds, _ = timed(lambda arguments=arguments: python("-m", "fluxml", *arguments), 3)
        what = "fluxml --help" if len(arguments) == 1 else "fluxml inspect of 96 rows"
        yield Row(what, f"{seconds:.2f} s", "", "", f"under {limit} s", seconds < limit)


def measure(bench: Bench) -> Iterator[Row]:
    packed = bench.real_file(TOWER)
    text = gzip.decompress(packed.read_bytes())
    with TemporaryDirectory() as scratch:
        small, plain, many = (Path(scratch) / name for name in ("small.csv", "plain.csv", "many.csv"))
        small.write_bytes(b"\n".join(text.split(b"\n", 100)[:100]))
        plain.write_bytes(text)
        yield from start_up(small)
        yield beside_pandas("gzip", packed)
        yield beside_pandas("unpacked", plain)
        if sys.platform == "linux":
            yield from scaling(small, plain, lengthened(text, many))
