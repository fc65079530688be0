import warnings
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import fluxml
from fluxml.report import style
from tests.support import lacking

QUICK = {"inputs": ["LE", "H", "NETRAD"], "analyses": {}, "repeats": 1, "track": False}


def test_a_report_opens_with_a_picture_and_ends_with_its_methods(tower):
    result = fluxml.run(
        "nee", tower, models=["boosting", "elm"], params={"elm": {"hidden": 1}}, out="out", **QUICK
    )
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert page.index("<img") < page.index("<h2") < page.index("<table")
    assert page.count("<details open") == 1 and page.count("<details") == page.count("<table") > 3
    assert (
        f"fluxml {fluxml.__version__} (PyTorch" in page
        and "from LE, H, NETRAD" in page
        and "hidden 1," in page
    )
    assert "plain baseline" in result.verdict[1] and "It beats elm on the test rows" in result.verdict[1]
    pictures = list(Path("out/figures").glob("*.png"))
    assert pictures and all(
        ElementTree.parse(each.with_suffix(".svg")).getroot().tag.endswith("svg") for each in pictures
    )


def test_chinese_names_have_glyphs():
    def draw():
        figure, (axes,) = style.panels()
        axes.set_xlabel("冠层上方空气温度")
        return figure

    if not style._chinese_font():
        lacking("no font with Chinese glyphs is installed")
    with warnings.catch_warnings(action="error"):
        assert style.render(draw)[0].startswith(b"\x89PNG")


def test_daily_depths_are_summed_for_each_year():
    fluxml.run(
        "et0",
        models=["hargreaves"],
        analyses={"instruments": False, "transfer": False, "maps": False},
        track=False,
        out="out",
    )
    years = pd.read_csv("out/tables/years.csv", index_col="year")
    rows = pd.read_csv("out/predictions.csv", parse_dates=["time"])
    months = rows.groupby(["series", rows["time"].dt.to_period("M")])["observed"].mean().unstack()
    totals = months @ months.columns.days_in_month.to_numpy()
    assert years.loc[months.columns[0].year].to_dict() == pytest.approx(totals.to_dict(), rel=1e-4)


def test_the_verdict_says_when_a_model_is_worse_than_the_mean(tower):
    late = (tower.index > 0.8 * len(tower)) & (tower["FC"] > -9999)
    turned = tower.assign(FC=tower["FC"].mask(late, -tower["FC"]))
    sound, failed = (fluxml.run("nee", each, models=["ridge"], **QUICK) for each in (tower, turned))
    assert "worse than the test period's own mean" in failed.verdict[0]
    assert "worse" not in sound.verdict[0]
