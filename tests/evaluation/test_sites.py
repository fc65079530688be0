"""Series with places, sizes and years of their own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated.tower import simulate
from fluxml.errors import InputError
from tests.evaluation.fitted import setup_of

STUDY = {
    "name": "wells",
    "target": "y",
    "inputs": ["x"],
    "models": ["boosting"],
    "repeats": 1,
    "analyses": {},
}


def wells(sizes, years=(2015, 2019)):
    """Each responds to `x` in proportion to its size."""
    rng, time = np.random.default_rng(0), pd.date_range(f"{years[0]}", f"{years[1]}-12-31")
    x = rng.uniform(size=(len(sizes), len(time)))
    return pd.concat(
        pd.DataFrame({"date": time, "station": name, "x": own, "y": size * rng.normal(1 + own**2, 0.03)})
        for (name, size), own in zip(sizes.items(), x, strict=True)
    )


def r2_of(result):
    return result.scores.query("split == 'test' and repeat == 'ensemble'").set_index("series")["r2"]


def test_a_small_series_is_fitted_as_well_as_a_large_one():
    raw = wells({"tiny": 0.01, "small": 1, "large": 1000})
    result = fluxml.run(STUDY, raw, track=False)
    assert r2_of(result).min() > 0.95
    assert r2_of(fluxml.run(STUDY, raw, track=False, pooling="plain"))["tiny"] < 0
    assert "median" in result.verdict[0]
    assert "worst" in " ".join(result.verdict)


def test_a_new_site_is_predicted_from_its_attributes():
    sizes = {f"w{n}": float(n) for n in range(10, 30)}
    sites = pd.DataFrame({"name": list(sizes), "depth": list(sizes.values())})
    result = fluxml.run(STUDY, wells(sizes), sites=sites, track=False)
    new = wells({"shallow": 12.5, "deep": 26.5}, (2020, 2020))
    found = result.predict(
        new.drop(columns="y"), sites=pd.DataFrame({"name": ["shallow", "deep"], "depth": [12.5, 26.5]})
    )
    both = found.merge(new, left_on=["time", "series"], right_on=["date", "station"])
    assert (both["predicted"] / both["y"]).groupby(both["series"]).median().between(0.9, 1.1).tolist() == [
        True
    ] * 2


def test_every_series_is_tested_on_its_own_last_year_or_named():
    raw = pd.concat([wells({"a": 1, "b": 2}), wells({"early": 1}, (2003, 2007))])
    years = (
        fluxml.run(STUDY, raw, track=False).predictions.groupby("series", observed=True)["time"].min().dt.year
    )
    assert years.to_dict() == {"a": 2019, "b": 2019, "early": 2007}
    dated = fluxml.run(STUDY, raw, track=False, split={"test_from": 2019})
    assert list(dated.results.untested) == ["early"]
    assert "early" in " ".join(dated.verdict)


def test_each_tower_has_its_own_turbulence_threshold():
    tower = simulate(days=3 * 365)
    windier = tower.assign(USTAR=tower["USTAR"].where(tower["USTAR"] < 0, 2 * tower["USTAR"]))
    raw = pd.concat([tower.assign(site="calm"), windier.assign(site="windy")])
    found = setup_of("nee", raw, {"inputs": ["TA"], "prepare.ustar": True}).steps["ustar"].by_series
    assert found["windy"] == pytest.approx(2 * found["calm"], rel=0.05)


@pytest.mark.parametrize(
    "text", ["name,latitude\na,52.5\nb,48\n", "Our wells\n\nLat;Name;Note\n52,5;A;dry\n48;B;wet\n;;\n"]
)
def test_a_site_table_is_read_as_it_was_saved(text):
    Path("sites.csv").write_text(text)
    assert fluxml.read(wells({"a": 1, "b": 2}), sites="sites.csv").sites["latitude"].to_dict() == {
        "a": 52.5,
        "b": 48,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,latitude\nx,50\n", "names a series"),
        ("name,latitude\na,50\na,51\n", "several rows for 'a'"),
        ("name,latitude\na,150\n", "latitude"),
    ],
)
def test_a_bad_site_table_is_refused(text, cause):
    Path("sites.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        fluxml.read(wells({"a": 1, "b": 2}), sites="sites.csv")
