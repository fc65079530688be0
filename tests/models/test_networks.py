import numpy as np
import pytest
import torch
from torch import nn

from fluxml.data.windows import Windows
from fluxml.models.common.blend import Blend
from fluxml.models.estimate.ann import Ann
from fluxml.models.estimate.tcn import CausalConvolution, Tcn, TcnNetwork
from fluxml.models.layers import Dropout
from fluxml.models.trainer import masked_mse


def test_the_published_tcn_has_its_size_and_reach():
    network = TcnNetwork(5, 64, 6, 2, 0.3)
    assert sum(p.numel() for p in network.parameters()) == 92_737
    assert network(torch.zeros(1, 127, 5)).shape == (1, 1)


def test_the_matrix_product_is_a_dilated_convolution():
    layer, x = CausalConvolution(3, 4, kernel=3, dilation=2), torch.randn(2, 20, 3)
    expected = nn.functional.conv1d(x.mT, layer.direction.view(4, 3, 3).mT, layer.bias, dilation=2).mT
    torch.testing.assert_close(layer(x), expected)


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
    dropped = Dropout(0.3)(torch.ones(200_003))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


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
