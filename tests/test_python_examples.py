"""The manual's Python runs, and so does that of 0.3.0, each page as one program in a fresh process."""

import json
import re

import pytest
import yaml

from fluxml.data.simulated.tower import simulate
from tests.support import ROOT, python

RELEASED = yaml.safe_load((ROOT / "tests/fixtures/examples-0.3.0.yaml").read_text(encoding="utf-8"))
# test_plugins.py installs the model of the one, and test_api.py runs the other as a notebook.
RUN_ELSEWHERE = ["architecture.md", "tutorial.ipynb"]

# What a page's text takes for granted before its code.
GIVEN = {
    "README.md": """
import pandas
frame = pandas.read_csv("tower.csv")
new_frame = frame.tail(96).drop(columns="FC")
""",
    "gapfill.md": """
import fluxml
from fluxml.data.simulated.tower import simulate
simulate(days=90).to_csv("tower.csv", index=False)  # a u* threshold needs many nights
""",
    "mlflow.md": """
import shutil, fluxml, pandas
file = shutil.copy("tower.csv", "AMF_US-Tw3_BASE_HH_5-5.csv")
fluxml.run("nee", file, models=["ridge"], inputs=["LE", "H"], analyses={})
model_uri = "models:/nee-US-Tw3@champion"
rows = pandas.read_csv(file)
""",
    "river.md": """
import fluxml.analysis, numpy
x = numpy.linspace(-1, 1, 200)
y = x**2
""",
}
# Thirty networks on a Ray of four workers would take minutes.
SHORTENED = {"sweeps.md": {"trials=30": "trials=1", "workers=4": "workers=0"}}


def todays_examples():
    found = {}
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        found[page.name] = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    cells = json.loads((ROOT / "docs/tutorial.ipynb").read_bytes())["cells"]
    found["tutorial.ipynb"] = [
        "".join(cell["source"]) + "\n" for cell in cells if cell["cell_type"] == "code"
    ]
    return found


def programs():
    """A page whose code has not changed since 0.3.0 is run once."""
    found = [pytest.param(page, code, id=f"0.3.0-{page}") for page, code in RELEASED.items()]
    for page, code in todays_examples().items():
        if code and code != RELEASED.get(page):
            found.append(pytest.param(page, code, id=page))
    return [program for program in found if program.values[0] not in RUN_ELSEWHERE]


@pytest.mark.parametrize(("page", "examples"), programs())
def test_a_pages_python_runs(page, examples):
    simulate(days=140).tail(20 * 48).to_csv("tower.csv", index=False)
    code = "\n".join(examples)
    for long, short in SHORTENED.get(page, {}).items():
        code = code.replace(long, short)
    python("-c", GIVEN.get(page, "") + code)


@pytest.mark.parametrize("page", RUN_ELSEWHERE)
def test_the_pages_that_other_tests_run_still_hold_the_code_of_0_3_0(page):
    today = todays_examples()[page]
    assert [example for example in RELEASED[page] if example not in today] == []
