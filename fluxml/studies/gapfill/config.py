"""The keys of a gap-filling run."""

from fluxml.data.options import DataOptions
from fluxml.tower.options import FillOptions


class Gapfill(FillOptions):
    data: DataOptions = DataOptions()
