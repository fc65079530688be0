"""The tower data and the plain PyTorch code that the training benchmarks compare with."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from benchmarks.harness import Bench
from fluxml.data.windows import Windows
from fluxml.io.read import read_table

FILE = "flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz"
INPUTS = ("LE", "H", "RH", "EA", "NETRAD")


@dataclass(frozen=True)
class Tower:
    """US-Tw3's rows with a measured flux and complete inputs: 2014 and 2015 train, 2016 validates."""

    x: Windows
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def standardised(self, device: str) -> tuple[Tensor, Tensor]:
        values, y = self.x.values, self.y
        x = np.nan_to_num((values - values[self.train].mean(axis=0)) / values[self.train].std(axis=0))
        y = (y - y[self.train].mean()) / y[self.train].std()
        return torch.tensor(x, dtype=torch.float32, device=device), torch.tensor(
            y, dtype=torch.float32, device=device
        )

    def rmse(self, standardised: Tensor, rows: np.ndarray) -> float:
        predicted = standardised.cpu().numpy() * self.y[self.train].std() + self.y[self.train].mean()
        return float(np.sqrt(np.mean((predicted - self.y[rows]) ** 2)))


def load_tower(bench: Bench) -> Tower:
    table = read_table([bench.real_file(FILE)])
    values, y = table.matrix(INPUTS).astype(np.float32), table.measured("NEE")
    usable = np.isfinite(y) & np.isfinite(values).all(axis=1)
    periods = [
        np.flatnonzero(usable & table.time.year.isin(years)) for years in ([2014, 2015], [2016], [2017])
    ]
    return Tower(Windows(values, INPUTS, table.position, np.arange(len(y)), 336), y, *periods)


class PlainBlock(nn.Module):
    def __init__(self, inputs: int, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.branch = nn.Sequential()
        for size in (inputs, width):
            convolution = weight_norm(nn.Conv1d(size, width, 2, dilation=dilation))
            self.branch.extend(
                [nn.ConstantPad1d((dilation, 0), 0), convolution, nn.ReLU(), nn.Dropout(dropout)]
            )
        self.skip = nn.Identity() if inputs == width else nn.Conv1d(inputs, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch(x) + self.skip(x)).relu()


class PlainTcn(nn.Module):
    window = 127

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(PlainBlock(64 if i else len(INPUTS), 64, 2**i, 0.3) for i in range(6)))
        self.head = nn.Linear(64, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.blocks(x.mT)[:, :, -1])[:, 0]


class PlainLstm(nn.Module):
    window = 10

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(len(INPUTS), 40, batch_first=True), nn.Linear(40, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, -1])[:, 0]


class PlainAnn(nn.Sequential):
    window = 1

    def __init__(self) -> None:
        super().__init__(nn.Flatten(), nn.Linear(len(INPUTS), 80), nn.ReLU(), nn.Linear(80, 1), nn.Flatten(0))


def windows(x: Tensor, rows: Tensor, length: int) -> Tensor:
    return x[rows[:, None] + torch.arange(1 - length, 1, device=x.device)]


def plain_predict(network: nn.Module, x: Tensor, rows: np.ndarray) -> Tensor:
    with torch.no_grad():
        pieces = torch.tensor(rows, device=x.device).split(256)
        return torch.cat([network.eval()(windows(x, piece, network.window)) for piece in pieces])


def plain_train(
    kind: Callable[[], nn.Module],
    x: Tensor,
    y: Tensor,
    rows: np.ndarray,
    seed: int,
    epochs: int,
    batch: int,
    rate: float,
) -> tuple[nn.Module, float]:
    """Adam over shuffled windows, one for each target. Returns the network and the seconds."""
    started = time.perf_counter()
    torch.manual_seed(seed)
    network = kind().to(x.device)
    optimiser = torch.optim.Adam(network.parameters(), rate)
    targets = torch.tensor(rows, device=x.device)
    for _ in range(epochs):
        for piece in targets[torch.randperm(len(targets), device=x.device)].split(batch):
            optimiser.zero_grad()
            loss = nn.functional.mse_loss(network(windows(x, piece, network.window)), y[piece])
            loss.backward()
            optimiser.step()
    loss.item()  # waits for a GPU
    return network, time.perf_counter() - started
