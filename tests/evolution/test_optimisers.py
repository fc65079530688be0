import random

import numpy as np
import pytest

from fluxml.errors import InputError
from fluxml.evolution import optimiser
from fluxml.evolution.mea import Subgroup, dissimilation
from fluxml.evolution.search import Individual, Space


def sphere(x):
    return (x**2).sum(axis=1)


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x):
    return (10 + x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def ackley(x):
    return (
        20
        + np.e
        - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1)))
        - np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    )


SPACE = Space.within(3, 10)
SHIFT = np.linspace(-1.5, 1.5, 10)  # crossover drifts to the middle, so the optimum is moved away from it
SEARCHES = {
    "real": optimiser("ga"),
    "binary": optimiser("ga", {"coding": "binary"}),
    "roulette": optimiser("ga", {"selection": "roulette"}),
    "mea": optimiser("mea"),
}
each_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


@each_search
@pytest.mark.parametrize("function", [sphere, rosenbrock, rastrigin, ackley])
def test_beats_random_search_with_as_many_evaluations(search, function):
    def fitness(genes):
        return function(genes - SHIFT)

    errors = []
    for seed in range(3):
        found = search.minimise(fitness, SPACE, seed)
        control = optimiser("random", {"evaluations": found.curves["evaluations"][-1]})
        errors.append([found.error, control.minimise(fitness, SPACE, seed).error])
    evolved, drawn = np.mean(errors, axis=0)
    assert evolved < 0.75 * drawn


@each_search
def test_the_seed_alone_decides_and_the_global_generator_is_left_alone(search):
    random.seed(1)
    before = random.getstate()
    first = search.minimise(sphere, SPACE, 7)
    assert random.getstate() == before
    random.seed(2)
    assert search.minimise(sphere, SPACE, 7).curves == first.curves
    assert search.minimise(sphere, SPACE, 8).curves != first.curves


@each_search
@pytest.mark.parametrize("failure", [np.nan, -np.inf])
def test_survives_failures_even_of_a_whole_first_generation(search, failure):
    calls = []

    def fitness(genes):
        calls.append(len(genes))
        return np.where((genes[:, 0] < 0) | (len(calls) == 1), failure, sphere(genes))

    found = search.minimise(fitness, SPACE, 0)
    assert found.genes[0] >= 0
    assert found.error == pytest.approx(sphere(found.genes[None])[0])
    assert found.error < 5
    assert np.isfinite(found.curves["mean_fitness"][1:]).all()


@each_search
def test_says_so_when_every_candidate_fails(search):
    with pytest.raises(FloatingPointError, match="finite fitness"):
        search.minimise(lambda genes: np.full(len(genes), np.nan), SPACE, 0)


@pytest.mark.parametrize("search", [*SEARCHES.values(), optimiser("random", {"evaluations": 7})])
def test_counts_every_evaluation_and_keeps_the_best_ever(search):
    seen = []

    def fitness(genes):
        seen.extend(rastrigin(genes) - 100)
        return rastrigin(genes) - 100

    found = search.minimise(fitness, SPACE, 0)
    assert (found.curves["evaluations"][-1], found.error) == (len(seen), min(seen))
    assert found.curves["best_fitness"] == [min(seen[:count]) for count in found.curves["evaluations"]]


def test_binary_genes_lie_on_their_grid():
    found = optimiser("ga", {"coding": "binary", "bits": 2}).minimise(sphere, SPACE, 0)
    assert set(np.abs(found.genes)) == {1}


def test_the_elite_keeps_the_population_from_getting_worse():
    def last_mean(elite):
        search = optimiser(
            "ga",
            {"elite": elite, "selection": "roulette", "mutation": 1, "population": 4, "generations": 100},
        )
        return search.minimise(sphere, SPACE, 0).curves["mean_fitness"][-1]

    assert last_mean(2) < 0.5 * last_mean(0)


def test_an_adapting_spread_closes_in_where_a_fixed_one_stalls():
    fixed, adapting = (
        optimiser("mea", {"adapt": adapt, "spread": 1, "generations": 30}).minimise(sphere, SPACE, 0).error
        for adapt in (False, True)
    )
    assert adapting < 0.01 * fixed


def test_a_better_temporary_subgroup_takes_a_superior_place_and_frees_its_own():
    a, b, c, d = (Subgroup(Individual(np.zeros(1), error), 1) for error in (1, 5, 3, 9))
    assert dissimilation([a, b], [c, d]) == ([a, c], [d])


def test_the_search_can_stop_when_nothing_is_swapped():
    found = optimiser("mea", {"stop_early": True}).minimise(lambda genes: np.ones(len(genes)), SPACE, 0)
    assert len(found.curves["evaluations"]) == 2


def test_settings_follow_the_coding_and_are_checked():
    assert (SEARCHES["real"].crossover, SEARCHES["binary"].crossover) == (0.4, 0.7)
    with pytest.raises(InputError, match=r"ga\.mutation"):
        optimiser("ga", {"mutation": 2})
