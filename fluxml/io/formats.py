"""The file formats: what each one adds to a plain table.

Patterns match whole column keys (see `names.key`). The first format whose marks are all found is taken.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from fluxml.data.names import key
from fluxml.data.units import MG_CO2


@dataclass(frozen=True)
class Format:
    name: str
    marks: tuple[str, ...] = ()  # each matches some column
    title: str = ""  # is found in the rows above the header
    site: str = ""  # finds the site's id in those rows
    names: dict[str, str] = field(default_factory=dict)  # column: variable, beyond the common aliases
    units: dict[str, str] = field(default_factory=dict)  # column: unit, where the file states none
    daily_units: dict[str, str] = field(default_factory=dict)  # the same, for steps of a day or more
    units_row: bool = True  # False: what stands under the header is something else
    stamps_end: bool = False  # a time is the end of its interval
    networked: bool = False  # FLUXNET's qualifiers hold: _F is gap-filled, and a daily _QC is a share
    max_test_flag: int | None = None  # fluxes with a worse turbulence flag are dropped by default


_STAMP = "timestamp(_start|_end)?"
_SITE = r"(?im)^#\s*site:\s*([^\s,;]+)"
_CARBON = "nee|co2通量"
PLAIN = Format("table", site=_SITE)
FORMATS = [
    Format(
        "EddyPro",
        ("date", "time", "qc_(co2_flux|h|le)", "filename|file_records|used_records"),
        names={"e": "EA", "co2_mole_fraction": "CO2"},
        units={"air_temperature": "K", "air_pressure|vpd|e": "Pa"},
        stamps_end=True,
        max_test_flag=1,
    ),
    Format("TOA5", ("timestamp",), title=r"(?m)^TOA5\t", site=r"(?m)^TOA5\t([^\t]+)", stamps_end=True),
    Format("TOA5", ("timestamp", "record"), stamps_end=True),
    Format(
        "USGS rdb",
        ("agency_cd", "site_no", "datetime"),
        names={r"\d+_00060(_00003)?": "flow", r"\d+_00065(_00003)?": "level", r"\d+_00045(_00006)?": "rain"},
        units={r"\d+_00060(_\d+)?": "ft3/s", r"\d+_00065(_\d+)?": "ft", r"\d+_00045(_\d+)?": "in"},
        units_row=False,
    ),
    Format("AmeriFlux BASE", ("timestamp_(start|end)",), title=_SITE, site=_SITE, networked=True),
    Format("ICOS", (_STAMP, ".*_(uncleaned|data_flag)"), networked=True),
    Format(
        "FLUXNET2015",
        (_STAMP, ".*_([vc]ut_ref|f_mds|f_qc|era)"),
        daily_units={"nee_.*": "gC m-2 d-1"},
        networked=True,
    ),
    Format("FLUXNET", ("timestamp_(start|end)|isodate",), networked=True),
    Format("REddyProc", ("year", "doy", "hour", "rg(_f)?|tair(_f)?", "rg(_f)?|ustar"), stamps_end=True),
    Format(
        "ChinaFLUX",
        ("年|co2通量", f"{_CARBON}|[潜显]热通量|冠层上方.*|近地面.*|净辐射"),
        units={_CARBON: MG_CO2},
        daily_units={_CARBON: "gC m-2"},
    ),
]


def recognise(columns: Iterable[str], title: str = "") -> Format:
    """`title` holds the rows above the header, with tabs between their cells."""
    keys = [key(column) for column in columns]
    for format in FORMATS:
        marked = all(any(re.fullmatch(mark, name) for name in keys) for mark in format.marks)
        if marked and re.search(format.title, title):
            return format
    return PLAIN


def look_up(patterns: dict[str, str], column: str) -> str:
    return next((value for pattern, value in patterns.items() if re.fullmatch(pattern, key(column))), "")
