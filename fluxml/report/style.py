"""One look for all figures."""

import io
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#7F7F7F"]
BLUE, RED, GREEN = COLOURS[:3]
INK, GREY = "#222222", "#9A9A9A"
WIDTH = 7.2  # inches: two columns of a journal page
DPI, SCREEN_DPI = 220, 120
_FALLBACK_FONTS = [
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Arial Unicode MS",
]


@cache
def _style() -> dict[Any, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(font for font in _FALLBACK_FONTS if font in installed)],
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


class _Displayable(Figure):
    """A notebook shows it without pyplot."""

    def _repr_png_(self) -> bytes:
        return render(lambda: self, dpi=SCREEN_DPI)


def panels(
    count: int = 1, columns: int = 1, height: float = 2.4, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A page-wide figure with `count` panels, each `height` inches high."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = _Displayable(figsize=(WIDTH, height * rows))
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def styled(draw: Callable[..., Figure], *arguments: Any) -> Figure:
    """Call a drawing function in the house style."""
    with matplotlib.rc_context(_style()):
        return draw(*arguments)


def render(draw: Callable[..., Figure], *arguments: Any, dpi: int = DPI) -> bytes:
    """The same, as a PNG."""
    with matplotlib.rc_context(_style()):
        png = io.BytesIO()
        draw(*arguments).savefig(png, format="png", dpi=dpi)
    return png.getvalue()
