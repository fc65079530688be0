"""Evaluations a second of GA-BP and MEA-ELM."""

import random
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from deap import algorithms, base, creator, tools
from torch import nn

from benchmarks.harness import Bench, Row, timed
from fluxml.data.options import Site
from fluxml.data.simulated import sensor, stations
from fluxml.data.table import Table
from fluxml.evolution import optimiser
from fluxml.evolution.search import Space
from fluxml.io.read import frame_to_table
from fluxml.models.estimate.ga_bp import GaBp
from fluxml.models.estimate.mea_elm import MeaElm
from fluxml.models.nn.populations import Elms, Perceptrons
from fluxml.pipeline.steps.et0 import Et0
from fluxml.pipeline.steps.weather import Weather

ET0_INPUTS = ["TMAX", "TMIN", "SUNSHINE", "WS", "RH", "RA"]


def measure(bench: Bench) -> Iterator[Row]:
    yield ga_bp(torch.device(bench.device))
    yield mea_elm(torch.device(bench.device))


def rates(work: str, ours: float, theirs: float, rival: str, target: int, difference: float) -> Row:
    return Row(
        work,
        f"{ours:,.0f} evaluations/s",
        f"{rival}: {theirs:,.0f}",
        f"{ours / theirs:.1f} times",
        f"{target} times",
        bool(ours >= target * theirs and difference < 1e-3),
        f"the same genes' fitness differs by at most {difference:.0e} of its value",
    )


def ga_bp(device: torch.device, hidden: int = 8, generations: int = 5) -> Row:
    """A whole search on each side, with the model's default rows and inner training."""
    model = GaBp()
    rows = sensor.simulate().dropna().sample(model.fitness_rows, random_state=0)[["TA", "RH", "CO2"]]
    values = ((rows - rows.mean()) / rows.std()).to_numpy()
    x, y = (torch.tensor(part, dtype=torch.float32, device=device) for part in (values[:, :2], values[:, 2:]))
    search, space = (
        optimiser("ga", {"generations": generations}),
        Space.within(model.gene_limit, 4 * hidden + 1),
    )

    def evaluate(individual: list[float]) -> tuple[float]:
        network = nn.Sequential(nn.Linear(2, hidden), nn.Tanh(), nn.Linear(hidden, 1)).to(device)
        nn.utils.vector_to_parameters(torch.tensor(individual, device=device), network.parameters())
        adam = torch.optim.Adam(network.parameters(), lr=model.inner_rate)
        for _ in range(model.inner_epochs):
            adam.zero_grad()
            nn.functional.mse_loss(network(x), y).backward()
            adam.step()
        with torch.no_grad():
            return (nn.functional.l1_loss(network(x), y).item(),)

    creator.create("Error", base.Fitness, weights=(-1.0,))
    creator.create("Genes", list, fitness=creator.Error)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", tools.cxBlend, alpha=0)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=0.2)

    def usual() -> tuple[list, tools.Logbook]:
        random.seed(0)
        population = list(map(creator.Genes, space.draw(np.random.default_rng(0), 40).tolist()))
        return algorithms.eaSimple(population, toolbox, 0.4, 1, generations, verbose=False)

    fitness = Perceptrons(values[:, :2], values[:, 2], device, hidden, model.inner_epochs, model.inner_rate)
    seconds, found = timed(lambda: search.minimise(fitness, space, 0), 3)
    their_seconds, (population, logbook) = timed(usual, 3)
    difference = np.abs(
        fitness(np.array(population)) / [each.fitness.values[0] for each in population] - 1
    ).max()
    work = f"GA-BP, {hidden} nodes, {len(y)} rows, {model.inner_epochs} inner epochs"
    ours, theirs = found.curves["evaluations"][-1] / seconds, sum(logbook.select("nevals")) / their_seconds
    return rates(work, ours, theirs, "DEAP, a torch module an individual", 12, difference)


def mea_elm(device: torch.device) -> Row:
    """The same search on each side, with the model's default size, rows and penalty."""
    model = MeaElm(activation="sin")
    rows = et0_rows(frame_to_table(stations.simulate())).sample(model.fitness_rows, random_state=0)
    (x, y), _ = model.prepare(rows[ET0_INPUTS].to_numpy(), rows["ET0"].to_numpy(), None)
    model.hidden_ = model.hidden
    hidden, search = model.hidden, optimiser("mea", {"population": 100, "generations": 1, "rounds": 4})
    penalty, target = np.sqrt(model.alpha * len(y)) * np.eye(hidden), np.append(y, np.zeros(hidden))

    def one_by_one(population: np.ndarray) -> np.ndarray:
        errors = []
        for genes in population:
            design = np.vstack([np.sin(x @ genes[:-hidden].reshape(hidden, -1).T + genes[-hidden:]), penalty])
            residual = design @ (np.linalg.pinv(design) @ target) - target
            errors.append(np.sqrt(residual @ residual / len(y) + model.alpha))
        return np.array(errors)

    fitness = Elms(x, y, device, hidden, "sin", model.alpha)
    seconds, found = timed(lambda: search.minimise(fitness, model.space(), 0), 3)
    their_seconds, usual = timed(lambda: search.minimise(one_by_one, model.space(), 0), 3)
    genes = np.vstack([usual.genes, model.space().draw(np.random.default_rng(1), 20)])
    difference = max(np.abs(fitness(genes) / one_by_one(genes) - 1).max(), abs(found.error / usual.error - 1))
    ours, theirs = found.curves["evaluations"][-1] / seconds, usual.curves["evaluations"][-1] / their_seconds
    work = f"MEA-ELM, {hidden} sine nodes, {len(y):,} rows"
    return rates(work, ours, theirs, "a NumPy pinv a candidate", 10, difference)


def et0_rows(table: Table) -> pd.DataFrame:
    table = Et0().apply(Weather().apply(table, Site()), Site())
    return table.frame.set_index("time")[[*ET0_INPUTS, "ET0"]].dropna()
