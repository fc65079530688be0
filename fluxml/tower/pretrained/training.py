"""Training the network on many towers: stretches of their records, with gaps hidden in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from scipy.ndimage import uniform_filter1d
from torch.nn.functional import huber_loss

from fluxml.data.options import Names, Site
from fluxml.data.radiation import sunlight
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.models.nn.turns import TORCH_TURN, borrowed_generator, seed_generator
from fluxml.physics.runs import is_stuck
from fluxml.physics.spikes import is_spike
from fluxml.physics.sun import is_light
from fluxml.settings import Settings
from fluxml.tower.pretrained.grid import Grid
from fluxml.tower.pretrained.inputs import (
    LIMIT,
    STEPS,
    USUAL_TEMPERATURE,
    YEAR_DAYS,
    Conditions,
    Example,
    daily_products,
    example,
    other_years,
    weather_inputs,
)
from fluxml.tower.pretrained.network import Network
from fluxml.tower.record import check_step
from fluxml.tower.weather import FilledWeather

CROP_DAYS = 128
MIN_MEASURED = 0.15  # of a stretch
# Hidden in each stretch: the shortest and the longest gap in half-hours, and the most gaps.
GAPS = [(1, 2, 700), (2, 30, 50), (40, 150, 12), (4 * STEPS, 45 * STEPS, 2)]


class TrainingOptions(Settings):
    leave_out: Names = []
    steps: int = Field(8000, ge=1)
    batch: int = Field(3, ge=1)
    learning_rate: float = Field(0.004, gt=0, lt=1)
    checkpoint_steps: int = Field(500, ge=1)
    seed: int = Field(0, ge=0, lt=2**30)


@dataclass(frozen=True)
class Tower:
    """A record in half-hours. `flux` is in its standard deviations.

    `calm` ranks each night's u* from 0 to 1, and is 1 by day. `starts` has the first days of its usable stretches.
    """

    conditions: Conditions
    flux: np.ndarray
    calm: np.ndarray
    products: np.ndarray
    starts: np.ndarray
    hourly: bool

    @classmethod
    def of(cls, table: Table) -> Self:
        steps_a_day = check_step(table)
        flux = table.measured("NEE")
        light, _ = sunlight(table, Site())
        flux = np.where(is_stuck(flux) | is_spike(flux, is_light(light), steps_a_day), np.nan, flux)
        grid = Grid.of(table.time, steps_a_day)
        drivers = pd.DataFrame({"SW_IN": light, "TA": table.values("TA")}, table.time)
        conditions = grid.conditions(FilledWeather.of(drivers, steps_a_day))
        flux = grid.onto(flux)
        measured = np.append(0, np.isfinite(flux).reshape(-1, STEPS).mean(axis=1).cumsum())
        starts = np.flatnonzero(measured[CROP_DAYS:] - measured[:-CROP_DAYS] >= MIN_MEASURED * CROP_DAYS)
        if not len(starts):
            raise InputError(
                f"{table.name} has no {CROP_DAYS} days in which {MIN_MEASURED:.0%} of NEE is measured. Leave it out."
            )
        ustar = grid.onto(table.values_or_nan("USTAR"))
        calm = pd.Series(ustar).mask(is_light(conditions.light)).rank(pct=True).fillna(1).to_numpy()
        flux = (flux / np.nanstd(flux)).clip(-LIMIT, LIMIT)
        products = daily_products(weather_inputs(conditions).terms, np.where(calm < 0.3, np.nan, flux))
        return cls(conditions, flux, calm, products, starts, steps_a_day < STEPS)

    def draw(self, rng: np.random.Generator) -> tuple[Example, np.ndarray]:
        """A stretch and its hidden values. It is varied as records vary: in u* filter, scale, length and weather."""
        first = rng.choice(self.starts)
        rows = np.s_[first * STEPS : (first + CROP_DAYS) * STEPS]
        scale = np.exp(rng.normal(0, 0.25))
        flux = scale * np.where(self.calm[rows] < rng.uniform(-0.1, 0.6), np.nan, self.flux[rows])
        hidden = _hidden(rng)
        if self.hourly:
            hidden = hidden[::2].repeat(2)
        light, air, guessed = (each[rows] for each in self.conditions)
        if rng.random() < 0.08:  # a power cut
            light, air = (np.where(hidden, _course(each), each) for each in (light, air))
            guessed = np.maximum(guessed, hidden)
        air = air + rng.normal(0, 1.5) if rng.random() > 0.03 else np.full_like(air, USUAL_TEMPERATURE)
        weather = weather_inputs(Conditions(light * np.exp(rng.normal(0, 0.08)), air, guessed))
        reach = int(len(self.products) / YEAR_DAYS) + 1
        years = [year for year in range(-reach, reach + 1) if year]
        years = rng.permutation(years)[: rng.integers(1, len(years) + 1)].tolist()
        if rng.random() >= 0.45:  # a record of one year
            years = []
        others = other_years(self.products, first + np.arange(CROP_DAYS), years, weather.terms)
        others[0] *= scale
        return example(weather, np.where(hidden, np.nan, flux), others), np.where(hidden, flux, np.nan)


def _hidden(rng: np.random.Generator) -> np.ndarray:
    size = CROP_DAYS * STEPS
    edges = np.zeros(size + 1)
    for shortest, longest, most in GAPS:
        lengths = np.exp(rng.uniform(np.log(shortest), np.log(longest), rng.integers(1, most + 1))).round()
        starts = rng.integers(-lengths // 2, size - lengths // 2)
        np.add.at(edges, starts.clip(0), 1)
        np.add.at(edges, (starts + lengths).astype(int).clip(max=size), -1)
    return edges.cumsum()[:-1] > 0


def _course(values: np.ndarray) -> np.ndarray:
    return uniform_filter1d(values.reshape(-1, STEPS), 15, axis=0).ravel()


def _is_wide_matrix(weights: torch.Tensor) -> bool:
    return weights.ndim == 2 and min(weights.shape) > 16


class Training:
    """Each step draws from its own seed, so that a training resumed from its `state` ends as an unbroken one does."""

    def __init__(self, towers: Sequence[Tower], options: TrainingOptions, device: torch.device) -> None:
        self.towers = towers
        self.options = options
        self.device = device
        with borrowed_generator():
            seed_generator(options.seed)
            self.network = Network().to(device)
        matrices = [each for each in self.network.parameters() if _is_wide_matrix(each)]
        rest = [each for each in self.network.parameters() if not _is_wide_matrix(each)]
        self.optimisers = [
            torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, weight_decay=0, fused=True),
        ]
        self.losses: list[float] = []  # of each step, as a share of the first guess's

    def state(self) -> dict[str, Any]:
        optimisers = [each.state_dict() for each in self.optimisers]
        return {"network": self.network.state_dict(), "optimisers": optimisers, "losses": self.losses}

    def resume(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        for optimiser, own in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(own)
        self.losses = list(state["losses"])

    def steps(self) -> Iterator[int]:
        """Take the steps that are left, and yield the number done after each."""
        options = self.options
        sizes = np.sqrt([len(tower.starts) for tower in self.towers])
        for step in range(len(self.losses), options.steps):
            rng = np.random.default_rng([options.seed, step])
            chosen = rng.choice(len(sizes), options.batch, p=sizes / sizes.sum())
            examples, targets = zip(*(self.towers[number].draw(rng) for number in chosen), strict=True)
            rate = options.learning_rate * min((step + 1) / 60, 1 - step / options.steps)
            with TORCH_TURN:
                self.losses.append(self._learn(examples, np.concatenate(targets).astype(np.float32), rate))
            yield step + 1

    def _learn(self, examples: Sequence[Example], targets: np.ndarray, rate: float) -> float:
        places = np.flatnonzero(np.isfinite(targets))
        if not len(places):
            return np.nan
        arrays = [*map(np.stack, zip(*examples, strict=True)), places, targets[places]]
        x, guess, flux, known, wanted, target = (torch.from_numpy(each).to(self.device) for each in arrays)
        value, spread = self.network(x, guess, flux, known, wanted)
        # A wide Huber loss: a narrow one would learn the median of the skewed night fluxes, and bias the sums.
        loss = huber_loss(value, target, delta=1.5)
        plain = huber_loss(guess.flatten()[wanted], target, delta=1.5)
        sizes = ((value.detach() - target).abs() / spread + spread.log()).mean()
        self.network.zero_grad()
        (loss / (plain + 0.02).sqrt() + 0.03 * sizes).backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.5, foreach=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        return float(loss.detach() / plain)
