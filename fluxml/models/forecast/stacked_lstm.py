"""Two LSTM layers, the second half as wide as the first."""

from fluxml.models.forecast.lstm import Lstm, LstmBackbone


class StackedLstm(Lstm):
    def layers(self, channels: int) -> LstmBackbone:
        return LstmBackbone(channels, [self.hidden, max(self.hidden // 2, 1)], self.dropout)
