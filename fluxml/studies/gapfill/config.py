"""The keys of a gap-filling run."""

from fluxml.data.options import DataOptions
from fluxml.tower.options import FillOptions


class Gapfill(FillOptions):
    filler: str | None = None  # a saved one, which fills without being fitted again
    data: DataOptions = DataOptions()
