"""Filling a record with the network."""

from pathlib import Path

import numpy as np
import torch

from fluxml.models.nn.turns import TORCH_TURN
from fluxml.tower.pretrained.grid import Grid
from fluxml.tower.pretrained.inputs import (
    LIMIT,
    STEPS,
    YEAR_DAYS,
    daily_products,
    example,
    other_years,
    weather_inputs,
)
from fluxml.tower.pretrained.network import Network
from fluxml.tower.weather import FilledWeather

WEIGHTS = Path(__file__).with_name("weights.safetensors")
CHUNK_DAYS = 400  # the cost of one pass grows with the square of its days
MARGIN_DAYS = 64  # read on both sides of a chunk


class PretrainedFill:
    """Fills any flux under this weather. `sign` makes the flux fall with light."""

    def __init__(self, network: Network, weather: FilledWeather, steps_a_day: int, sign: int = 1) -> None:
        self.network = network
        self.sign = sign
        self.grid = Grid.of(weather.drivers.index, steps_a_day)
        self.inputs = weather_inputs(self.grid.conditions(weather))

    def __call__(self, flux: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flux with its gaps filled, and the absolute error to expect in them."""
        gaps = np.isnan(flux)
        scale = self.sign * (np.nanstd(flux) or 1)
        scaled = (self.grid.onto(flux) / scale).clip(-LIMIT, LIMIT)
        terms = self.inputs.terms
        days = len(scaled) // STEPS
        reach = int((days + 6) / YEAR_DAYS - 0.05)  # a record of one year has no others
        years = [year for year in range(-reach, reach + 1) if year]
        others = other_years(daily_products(terms, scaled), np.arange(days), years, terms)
        arrays = [torch.from_numpy(each)[None] for each in example(self.inputs, scaled, others)]
        wanted = np.flatnonzero(self.grid.onto(gaps.astype(float)) > 0)
        out = np.zeros((2, len(scaled)))
        for first in range(0, days, CHUNK_DAYS):
            start = max(0, first - MARGIN_DAYS)
            own = wanted[wanted // STEPS // CHUNK_DAYS == first // CHUNK_DAYS]
            chunk = (each[:, start : first + CHUNK_DAYS + MARGIN_DAYS] for each in arrays)
            with TORCH_TURN, torch.inference_mode():
                out[:, own] = torch.stack(self.network(*chunk, torch.from_numpy(own - start * STEPS))).numpy()
        values, errors = map(self.grid.back, out)
        return np.where(gaps, scale * values, flux), abs(scale) * errors
