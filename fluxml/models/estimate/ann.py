"""A network with one hidden layer of rectified units, on current values."""

from torch import nn

from fluxml.models.base import Count, Positive
from fluxml.models.neural import Neural
from fluxml.models.nn.layers import Perceptron


class Ann(Neural):
    stacks = True

    hidden: Count = 80
    learning_rate: Positive = 1e-2

    def build(self) -> nn.Module:
        return Perceptron(self.n_features_in_, self.hidden, nn.ReLU(inplace=True))
