from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from fluxml.data.windows import Windows
from fluxml.models.base import Examples
from fluxml.models.common.blend import Blend
from fluxml.models.estimate.ann import Ann
from fluxml.models.estimate.elm import Elm
from fluxml.models.estimate.lstm import Lstm, LstmNetwork
from fluxml.models.estimate.tcn import Tcn, TcnNetwork
from fluxml.models.nn import trainer
from fluxml.models.nn.convolution import CausalLayer, Masks
from fluxml.models.nn.layers import Head
from fluxml.models.nn.trainer import Learner, Schedule, masked_mse


def test_the_published_tcn_has_its_size_and_reach():
    network = TcnNetwork(5, 64, 6, 2, 0.3)
    assert sum(p.numel() for p in network.parameters()) == 92_737
    assert network(torch.zeros(1, 127, 5)).shape == (1, 1)


def test_the_layer_is_a_rectified_dilated_convolution_with_its_gradients():
    layer, x = CausalLayer(3, 4, 3, 2, Masks(0)), torch.randn(20, 2, 3, requires_grad=True)
    weight = layer.direction * layer.length / layer.direction.norm(dim=1, keepdim=True)
    plain = nn.functional.conv1d(x.permute(1, 2, 0), weight.view(4, 3, 3).mT, layer.bias, dilation=2)
    found, expected = layer(x), plain.relu().permute(2, 0, 1)
    torch.testing.assert_close(found, expected)
    gradients = [
        torch.autograd.grad(out.square().sum(), [x, *layer.parameters()]) for out in (found, expected)
    ]
    torch.testing.assert_close(*gradients)


def test_the_chunked_tcn_equals_the_windowed_one():
    rng = np.random.default_rng(0)
    x = Windows(rng.normal(size=(500, 2)).astype(np.float32), ("a", "b"), np.arange(500), np.arange(500), 336)
    model = Tcn(channels=8, epochs=1).fit(x, rng.normal(size=500))
    with torch.no_grad():
        chunked, windowed = (model.outputs(model.network(), model.encode(x), length) for length in (128, 1))
    torch.testing.assert_close(chunked, windowed)
    assert chunked.std() > 0


def test_unmeasured_targets_add_neither_loss_nor_gradient():
    output = torch.tensor([1.0, 5.0], requires_grad=True)
    loss = masked_mse(output, torch.tensor([3.0, torch.nan]))
    loss.backward()
    assert (loss.item(), output.grad.tolist()) == (4, [-4, 0])


def test_dropout_has_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    layer, x = CausalLayer(3, 64, 2, 1, Masks(0.3)), torch.randn(1000, 4, 3)
    dropped, again, whole = layer(x), layer(x), layer.eval()(x)
    assert (dropped[whole > 0] == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(whole.mean().item(), rel=0.02)
    assert not torch.equal(dropped, again)


class Deep(Ann):
    """Its network knows nothing of training together."""

    stacks = True

    def build(self):
        return nn.Sequential(nn.Linear(3, self.hidden), nn.Tanh(), Head(self.hidden))


class GruNetwork(LstmNetwork):
    def __init__(self, channels, hidden):
        super().__init__(channels, hidden)
        self.lstm = nn.GRU(channels, hidden, batch_first=True)


class Gru(Lstm):
    """Its network cannot be stacked, although its parent's can."""

    def build(self):
        return GruNetwork(self.channels_, self.hidden)


@pytest.mark.parametrize("kind", [Ann, Lstm, Deep, Gru])
def test_repeats_trained_together_equal_those_trained_alone(kind):
    def model(seed):
        return kind(hidden=4, epochs=12, patience=2, random_state=seed)

    values = np.random.default_rng(0).normal(size=(600, 3))
    y = np.sin(values[:, 0]) + values[:, 2]
    x = model(0).view(Windows(values, ("a", "b", "c"), np.arange(600), np.arange(600), 6))
    train, validation = Examples(x[:400], y[:400]), Examples(x[400:], y[400:] - 0.2 * values[400:, 2])
    together = [model(seed) for seed in range(4)]
    kind.fit_repeats(together, train, validation, None)
    kind.refit_repeats(together, Examples(x, y))
    assert len({each.best_epoch_ for each in together}) > 1
    for seed, each in enumerate(together):
        alone = model(seed).fit(*train, validation).refit(x, y)
        np.testing.assert_allclose(each.predict(x), alone.predict(x), atol=1e-4)
        np.testing.assert_allclose(
            each.curves_["validation_loss"], alone.curves_["validation_loss"], rtol=1e-4
        )


def test_stacked_lstms_have_the_outputs_and_gradients_of_torchs_own():
    networks, x = [LstmNetwork(3, 5).double() for _ in range(2)], torch.randn(2, 4, 7, 3).double()
    weights, _ = torch.func.stack_module_state(networks)
    found = networks[0].together(weights, x)
    found.square().sum().backward()
    for index, network in enumerate(networks):
        expected = network(x[index])
        expected.square().sum().backward()
        torch.testing.assert_close(found[index], expected)
        for name, parameter in network.named_parameters():
            torch.testing.assert_close(weights[name].grad[index], parameter.grad)


def test_stacked_lstms_keep_single_precision_and_leave_torchs_settings_alone():
    networks, x = [LstmNetwork(6, 40) for _ in range(4)], torch.randn(4, 64, 10, 6)
    before = torch.backends.mkldnn.matmul.fp32_precision
    found = networks[0].together(torch.func.stack_module_state(networks)[0], x)
    assert torch.backends.mkldnn.matmul.fp32_precision == before
    torch.testing.assert_close(found[3], networks[3](x[3]), atol=2e-6, rtol=0)


def test_the_trainer_steps_as_torchs_adamw_and_passes_over_unused_weights():
    network, x, y = nn.Sequential(nn.Linear(3, 4), Head(4)), torch.randn(8, 3), torch.randn(8)
    network.unused = nn.Parameter(torch.ones(2))
    expected = deepcopy(network)
    optimiser = torch.optim.AdamW(expected.parameters(), 0.1, weight_decay=0.2)
    for _ in range(5):
        optimiser.zero_grad()
        masked_mse(expected(x), y).backward()
        optimiser.step()
    learner, schedule = Learner(network, 5), Schedule(5, 0.1, 0.2, False, 5, False)
    trainer.train([learner], lambda: [(0, x[None], y[None])], masked_mse, None, schedule, None)
    torch.testing.assert_close(learner.weights, dict(expected.state_dict()))


def test_an_lstm_with_a_short_window_learns_from_its_past():
    values = np.random.default_rng(0).normal(size=(3000, 1))
    x, y = Windows(values, ("a",), np.arange(3000), np.arange(3000), 336), np.roll(values[:, 0], 5)
    model = Lstm(window=8, hidden=16).fit(x[:2500], y[:2500], (x[2500:], y[2500:]))
    assert np.mean((model.predict(x[2500:]) - y[2500:]) ** 2) < 0.25
    assert min(model.curves_["validation_loss"]) < 0.25


@pytest.mark.parametrize(("rows", "nodes"), [(300, 100), (10_000, 200), (30_000, 500)])
def test_the_elm_grows_with_its_rows(rows, nodes):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    assert Elm().fit(x, x[:, 0]).weights_.shape == (nodes, 2)


def test_training_stops_early_and_keeps_the_best_epoch():
    x = np.random.default_rng(0).normal(size=(400, 2))
    model = Ann(epochs=50, patience=2).fit(x, x[:, 0], validation=(x, -x[:, 0]))
    losses = model.curves_["validation_loss"]
    assert len(losses) == np.argmin(losses) + 3 < 50
    assert np.mean(((model.predict(x) + x[:, 0]) / model.y_scale_) ** 2) == pytest.approx(
        min(losses), rel=1e-4
    )


def test_the_blend_leans_on_the_better_members():
    rng = np.random.default_rng(0)
    y = rng.normal(size=2000)
    weights = Blend().fit(y[:, None] + rng.normal(size=(2000, 3)) * [1, 1, 20], y).weights_
    np.testing.assert_allclose(weights, [0.5, 0.5, 0], atol=0.05)
