import numpy as np
import pytest
import torch
from torch import nn

from fluxml.evolution import optimiser
from fluxml.models.estimate.bp import Bp, hidden_sizes
from fluxml.models.estimate.elm import Elm
from fluxml.models.estimate.ga_bp import GaBp
from fluxml.models.estimate.mea_elm import MeaElm
from fluxml.models.evolving import set_weights
from fluxml.models.nn import populations
from fluxml.models.nn.heads import evolve_head
from fluxml.models.nn.layers import Perceptron
from fluxml.models.nn.populations import Elms, Perceptrons
from fluxml.models.nn.trainer import masked_mse

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (600, 3))
Y = np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2] ** 2
DEVICES = [torch.device(name) for name in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]]
ACTIVATIONS = {
    "sin": np.sin,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "radbas": lambda z: np.exp(-(z**2)),
    "hardlim": lambda z: 1.0 * (z >= 0),
}
QUICK = {"population": 20, "generations": 6, "rounds": 3, "fitness_rows": 300}


@pytest.fixture(params=[1, 3 * 12 * 600, 2**18], ids=["one by one", "in pieces", "at once"])
def piece(request, monkeypatch):
    monkeypatch.setattr(populations, "PIECE", dict.fromkeys(populations.PIECE, request.param))


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_population_of_elms_equals_least_squares_on_each(activation, device, piece):
    genes, alpha = np.random.default_rng(1).uniform(-1, 1, (7, 32)), 1e-6
    expected = []
    for one in genes:
        hidden = ACTIVATIONS[activation](X @ one[:24].reshape(8, 3).T + one[24:])
        design, target = np.vstack([hidden, np.sqrt(alpha * 600) * np.eye(8)]), np.append(Y, np.zeros(8))
        residual = design @ np.linalg.pinv(design) @ target - target
        expected.append(np.sqrt(residual @ residual / 600 + alpha))
    np.testing.assert_allclose(Elms(X, Y, device, 8, activation, alpha)(genes), expected, rtol=1e-5)


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("steps", [0, 20])
def test_a_population_of_networks_equals_training_each_module(steps, device, piece):
    genes = np.random.default_rng(1).uniform(-3, 3, (7, 41))
    x, y = torch.tensor(X).float(), torch.tensor(Y).float()
    errors, trained = [], []
    for one in genes:
        network = Perceptron(3, 8, nn.Tanh())
        set_weights(network, one)
        adam = torch.optim.Adam(network.parameters(), lr=0.05)
        for _ in range(steps):
            adam.zero_grad()
            nn.functional.mse_loss(network(x), y).backward()
            adam.step()
        errors.append((network(x) - y).abs().mean().item())
        trained.append(nn.utils.parameters_to_vector(network.parameters()).detach().numpy())
    fitness = Perceptrons(X, Y, device, 8, steps, 0.05)
    np.testing.assert_allclose(fitness(genes), errors, rtol=1e-4)
    np.testing.assert_allclose(fitness.trained(genes), trained, atol=1e-3)


def test_pieces_are_bounded_and_one_failure_spoils_no_other():
    genes = np.random.default_rng(1).uniform(-1, 1, (500, 32))
    genes[3] = np.nan
    fitness = Elms(X, Y, DEVICES[0], 8, "sin", 1e-6)
    networks = Perceptrons(X, Y, DEVICES[0], 8, 0, 0.05).pieces(np.zeros((500, 41)))
    assert max(fitness.design.numel(), max(map(len, networks)) * 8 * 600) <= populations.PIECE["cpu"]
    assert np.flatnonzero(np.isnan(fitness(genes))).tolist() == [3]


def error(model):
    return np.sqrt(np.mean((model.fit(X[:400], Y[:400]).predict(X[400:]) - Y[400:]) ** 2))


def test_either_search_beats_random_search_of_the_same_cost():
    """The plain ELM's error varies by a quarter with its seed, so five seeds are compared."""
    settings = [
        {"hidden": 8, "activation": "sin", "scaling": "range", "random_state": seed} for seed in range(5)
    ]
    plain = np.mean([error(Elm(**each)) for each in settings])
    for search in ("ga", "mea"):
        evolved = [MeaElm(evolve=search, **each) for each in settings]
        found = np.mean(list(map(error, evolved)))
        cost = max(model.curves_["evaluations"][-1] for model in evolved)
        assert (
            found
            < np.mean([error(MeaElm(evolve="random", evaluations=cost, **each)) for each in settings])
            < plain
        )
    assert found < 0.6 * plain


@pytest.mark.parametrize("search", ["ga", "mea"])
def test_a_network_starts_from_the_best_untrained_genes_of_either_search(search):
    model = GaBp(evolve=search, hidden=4, epochs=1, learning_rate=1e-9, inner_epochs=5, **QUICK).fit(X, Y)
    np.testing.assert_allclose(
        np.concatenate([w.ravel() for w in model.weights_.values()]), model.start_, atol=1e-5
    )
    rows = model.fitness_sample(model.prepare(X, Y, None)[0])
    fitness = Perceptrons(*rows, DEVICES[0], 4, 5, model.inner_rate)(np.array([model.start_]))
    assert fitness[0] == pytest.approx(model.fit(X, Y).curves_["best_fitness"][-1], rel=1e-4)


def test_without_a_search_they_are_the_plain_models():
    elm, bp = {"hidden": 8, "scaling": "range"}, {"hidden": 4, "epochs": 2}
    assert error(MeaElm(evolve="none", **elm)) == error(Elm(**elm))
    assert error(GaBp(evolve="none", **bp)) == error(Bp(**bp))


@pytest.mark.parametrize(
    "model", [MeaElm(hidden=8, **QUICK), GaBp(hidden=4, epochs=1, **QUICK)], ids=["elm", "bp"]
)
def test_validation_rows_do_not_steer_the_search_and_a_refit_does_not_repeat_it(model, monkeypatch):
    first, second = (model.fit(X[:400], Y[:400], (X[400:], y)).curves_ for y in (Y[400:], -Y[400:]))
    assert first["mean_fitness"] == second["mean_fitness"]
    monkeypatch.delattr(populations.Population, "__call__")
    assert np.isfinite(model.refit(X, Y).predict(X)).all()


def test_the_hidden_size_is_searched_within_the_rules_on_validation_rows():
    assert [hidden_sizes(inputs)[-1] for inputs in (1, 2, 8, 40)] == [11, 11, 13, 16]
    model = Bp(epochs=1).fit(X[:400], Y[:400], (X[400:], Y[400:]))
    errors = model.curves_["error_by_hidden_size"]
    assert len(errors) == 12
    assert errors[model.hidden_ - 1] == min(errors) < 0.5 * errors[0]
    assert Bp(epochs=1).fit(X[:400], Y[:400], (X[400:], -Y[400:])).hidden_ < model.hidden_


class Skipping(nn.Module):
    """Six outputs as 3 × 2, added to something that bypasses the head."""

    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(3, 3), nn.Linear(3, 6)

    def forward(self, x):
        return self.head(self.body(x)).unflatten(1, (3, 2)) + 5


@pytest.mark.parametrize("search", ["ga", "mea"])
def test_any_head_can_be_evolved(search):
    torch.manual_seed(0)
    network, x = Skipping(), torch.tensor(X).float()
    target = network(x).detach()
    network.head.reset_parameters()
    target[::2, 0], target[::7] = torch.nan, torch.nan
    before = masked_mse(network(x), target).item()
    batches = [(0, x[None, :300], target[None, :300]), (0.5, x[None, 300:], target[None, 300:])]
    curves = evolve_head(network, batches, masked_mse, optimiser(search), 0)
    after = masked_mse(network(x), target).item()
    assert (curves["plain_fitness"][0], curves["best_fitness"][-1]) == pytest.approx(
        (before, after), rel=1e-3
    )
    assert after < 0.3 * before


def test_a_head_that_the_search_cannot_better_is_kept():
    network, x = Skipping(), torch.tensor(X).float()
    target = network(x).detach()
    evolve_head(network, [(0, x[None], target[None])], masked_mse, optimiser("ga", {"generations": 2}), 0)
    assert torch.equal(network(x), target)
