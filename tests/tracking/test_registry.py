"""Which models share a name."""

from pathlib import Path

import pytest

from fluxml.data.simulated.tower import simulate
from fluxml.errors import InputError
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.tracking.store import connect

QUICK = {"inputs": ["TA", "NETRAD"], "models": ["ridge"], "analyses": {}}


def registered(file, seed=0, rows=slice(1500), **keys):
    Path(file).parent.mkdir(exist_ok=True)
    simulate(days=90, seed=seed)[rows].to_csv(file, index=False)
    return run_study(load_study("nee", QUICK | keys), [file]).summary["model_uri"].removeprefix("models:/")


def test_two_sites_never_share_a_name_unasked_and_more_data_from_one_site_does():
    assert registered("siteA/fluxes_2021.csv") == "nee-fluxes_2021/1"
    assert registered("siteB/fluxes_2021.csv", seed=1) == "nee-siteB-fluxes_2021/1"
    assert registered("moved/fluxes_2021.csv", rows=slice(2500)) == "nee-fluxes_2021/2"
    assert registered("siteB/fluxes_2021.csv", seed=1, rows=slice(2500, None)) == "nee-siteB-fluxes_2021/2"


def test_a_given_name_may_serve_any_site_but_only_one_target():
    assert registered("a/one.csv", **{"registry.name": "ours"}) == "ours/1"
    assert registered("b/two.csv", seed=1, **{"registry.name": "ours"}) == "ours/2"
    with pytest.raises(InputError, match="'ours' estimates NEE, and this one estimates LE"):
        registered("a/one.csv", target="LE", **{"registry.name": "ours", "registry.champion": True})
    assert str(connect().get_registered_model("ours").aliases["champion"]) == "1"
