"""One look for all figures."""

import io
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import matplotlib
from cycler import cycler
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from fluxml.system.sharing import warning_filters_kept

T = TypeVar("T")

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#7F7F7F"]
BLUE, RED, GREEN = COLOURS[:3]
INK = "#222222"
GREY = "#9A9A9A"
WIDTH = 7.2  # inches: two columns of a journal page
DPI = 220
SCREEN_DPI = 120
CHINESE_CHARACTER = "站"
SMALLEST_CHINESE_FONT = 1_000_000  # bytes

_drawing = threading.RLock()


def _chinese_font() -> list[str]:
    """The name of an installed font with Chinese glyphs, if there is one.

    The system's fonts are searched, because matplotlib's cached list lacks any that were installed after it was made.
    """

    def regular_sans_first(path: str) -> tuple[bool, bool, str]:
        return "sans" not in path.lower(), "bold" in path.lower(), path

    for path in sorted(font_manager.findSystemFonts(), key=regular_sans_first):
        with suppress(OSError, RuntimeError):
            large = Path(path).stat().st_size > SMALLEST_CHINESE_FONT
            if large and (font := FT2Font(path)).get_char_index(ord(CHINESE_CHARACTER)):
                font_manager.fontManager.addfont(path)
                return [font.family_name]
    return []


@cache
def _style() -> dict[Any, Any]:
    return {
        "font.family": ["DejaVu Sans", *_chinese_font()],
        "svg.hashsalt": "fluxml",  # the same figure gives the same file
        "svg.fonttype": "none",  # labels stay text, which can be edited
        "axes.titley": 1.0,  # or each drawing searches for room above every panel
        "font.size": 8,
        "text.parse_math": False,  # a dollar sign in a column's name is a dollar sign
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 8.5,
        "axes.titlelocation": "left",
        "axes.prop_cycle": cycler(color=COLOURS),
        "lines.linewidth": 1.1,
        "legend.frameon": False,
        "date.converter": "concise",
        "figure.constrained_layout.use": True,
    }


@contextmanager
def _house_style() -> Iterator[None]:
    """matplotlib has one set of settings for the whole process, so threads take turns at drawing."""
    with _drawing, warning_filters_kept(), matplotlib.rc_context(_style()):
        yield


class _Displayable(Figure):
    """A notebook shows it without pyplot."""

    def _repr_png_(self) -> bytes:
        return styled(_saved, self, "png", SCREEN_DPI)


def panels(
    count: int = 1, columns: int = 1, height: float = 2.4, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A page-wide figure with `count` panels, each `height` inches high."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = _Displayable(figsize=(WIDTH, height * rows))
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)  # a shared axis labels only the last row
    return figure, axes[:count]


def styled(draw: Callable[..., T], *arguments: Any) -> T:
    """Call a drawing function in the house style."""
    with _house_style():
        return draw(*arguments)


def render(draw: Callable[..., Figure], *arguments: Any) -> tuple[bytes, bytes]:
    """Draw a figure in the house style, and return it as PNG and as SVG."""
    with _house_style():
        figure = draw(*arguments)
        if layout := figure.get_layout_engine():
            layout.execute(figure)
        matplotlib.rcParams["figure.constrained_layout.use"] = False
        figure.set_layout_engine(None)  # or each file would lay it out and draw it once more
        return _saved(figure, "png", DPI), _saved(figure, "svg", DPI)


def _saved(figure: Figure, form: str, dpi: int) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=form, dpi=dpi, metadata={"Date": None})
    return file.getvalue()
