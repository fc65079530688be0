"""The parts of the forecasting networks."""

import numpy as np
import pytest
import torch
from torch import nn

from fluxml.data.simulated.river import simulate
from fluxml.models import registry
from fluxml.models.forecast._cells import CELLS, GridConvolution, RecurrentLayer
from fluxml.models.forecast._network import StationHead
from fluxml.models.forecast.lstm import LstmBackbone
from tests.evaluation.fitted import setup_of

MODELS = registry("forecast")
SMALL = {"epochs": 2, "width": 4, "hidden": 6, "trees": 15, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def data():
    problem = setup_of("river", simulate(days=700), {"horizon": 2, "history": 6, "target": "flow"}).problem
    return problem.x, problem.y


def fit(name, data, **params):
    small = {key: value for key, value in SMALL.items() if key in MODELS[name]().get_params()}
    small |= {"learning_rate": 0.2} if name == "boosting" else {}
    x, y = data
    return (
        MODELS[name](**small | params).fit(x[:400], y[:400], (x[400:500], y[400:500])).refit(x[:500], y[:500])
    )


def test_the_network_learns_without_its_linear_path(data):
    x, y = data
    model = fit("b_cm_c3d", data, linear_path=False, epochs=10, width=8)
    errors = np.abs(model.predict(x[500:]) - y[500:])
    assert np.nanmean(errors) < 0.85 * np.nanmean(np.abs(y[500:]))
    spread = model.spread(x[500:])
    assert np.nanmean(errors[spread > np.median(spread)]) > 1.5 * np.nanmean(
        errors[spread < np.median(spread)]
    )


def test_the_minimal_gated_cell_gives_the_worked_example():
    layer = RecurrentLayer(CELLS["mgm"], [[0, 0]], 1, 1)
    weights = {
        "given.filters.weight": [[1.0]],
        "given.filters.bias": [0.0],
        "recalled.filters.weight": [[0.5]],
    }
    layer.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    states = layer(torch.tensor([1.0, -1.0]).view(2, 1, 1, 1))
    assert states.flatten().tolist() == pytest.approx([0.228478, -0.406536], abs=1e-6)


def test_the_minimal_cell_has_a_quarter_of_the_lstms_parameters():
    mgm, lstm = (
        sum(p.numel() for p in RecurrentLayer(CELLS[c], [[0, 0], [1, 0]], 3, 8).parameters())
        for c in ("mgm", "lstm")
    )
    assert 4 * mgm == lstm


@pytest.mark.parametrize("few", [0, 24], ids=["gathered", "multiplied"])
def test_the_grid_convolution_is_a_padded_convolution_with_empty_cells_masked(few, monkeypatch):
    monkeypatch.setattr("fluxml.models.forecast._cells.FEW_STATIONS", few)
    places = [[0, 0], [1, 0], [1, 1], [2, 0], [2, 1]]
    rows, columns = torch.tensor(places).T
    layer, x = GridConvolution(places, 2, 3), torch.randn(1, 5, 2, 4)
    image = torch.zeros(4, 2, 3, 2)
    image[:, :, rows, columns] = x[0].permute(2, 1, 0)
    filters = layer.filters.weight.view(3, 3, 3, 2).permute(0, 3, 1, 2)
    expected = nn.functional.conv2d(image, filters, layer.filters.bias, padding=1)[:, :, rows, columns]
    torch.testing.assert_close(layer(x)[0].permute(2, 1, 0), expected)


def test_the_variational_penalty_is_the_divergence_from_the_prior(data):
    network = fit("b_cm_c3d", data).network()
    posterior = torch.distributions.Normal(network.head.weight, nn.functional.softplus(network.rho))
    divergence = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1)).sum()
    torch.testing.assert_close(network.penalty(), divergence / np.isfinite(data[1][:500]).sum())


def test_the_published_stacked_lstm_has_its_size():
    parts = [LstmBackbone(5, [100, 50], 0.2), StationHead(1, 50, 1)]
    assert sum(p.numel() for part in parts for p in part.parameters()) == 73_251
