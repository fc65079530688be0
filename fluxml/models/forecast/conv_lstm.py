"""The network of `cm_c3d` with ConvLSTM cells."""

from fluxml.models.forecast.cm_c3d import CmC3d


class ConvLstm(CmC3d):
    cell = "lstm"
