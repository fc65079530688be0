"""An LSTM that reads the past window forwards and backwards."""

from fluxml.models.forecast.lstm import Lstm, LstmBackbone


class BiLstm(Lstm):
    def layers(self, channels: int) -> LstmBackbone:
        return LstmBackbone(channels, [self.hidden], self.dropout, both_ways=True)
