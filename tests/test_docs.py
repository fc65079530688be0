"""The manual's commands: `sh` blocks are run as they stand, and all others must at least parse."""

import re
import shlex
import subprocess

import pytest
import typer

from fluxml.cli import app
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from tests.support import ROOT, SMALL_NEE, environment

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(name, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", PAGES[name].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "sh")])
def test_the_shell_examples_run(name):
    script = "\n".join(blocks(name, "sh"))
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_other_commands_name_real_commands_and_options():
    text = "\n".join(block for name in PAGES for block in blocks(name, "console")).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?fluxml (.*)", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        words, command = shlex.split(line, comments=True), typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text(encoding="utf-8")
    ):
        target = PAGES[name].parent / file if file else PAGES[name]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}, anchor


def test_the_readme_predicts_with_the_model_that_its_run_registers(tower_file):
    text = "\n".join(blocks("README.md", "console"))
    file, uri = re.search(r"run nee --data (\S+)", text)[1], re.search(r"predict (\S+)", text)[1]
    tower_file.rename(file)
    study = load_study("nee", SMALL_NEE | {"models": ["ridge"]})
    assert run_study(study, [file], "out").summary["model_uri"] == uri.replace("@champion", "/1")
