"""The network of `cm_c3d` with ConvGRU cells."""

from fluxml.models.forecast.cm_c3d import CmC3d


class ConvGru(CmC3d):
    cell = "gru"
