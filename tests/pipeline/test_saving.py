"""Models and gap fillers are saved in one way, and a folder that is not whole says what it lacks."""

import shutil
from pathlib import Path

import pytest

from fluxml.errors import InputError
from fluxml.pipeline.predictor import Predictor
from fluxml.tracking.filler_folder import load_filler, save_filler
from fluxml.tracking.model_folder import load_predictor, predictor_in, save_model
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"
LOADERS = {"model": load_predictor, "filler": load_filler}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    save_model(Predictor.load(FIXTURES / "version-2" / "forecast"), folder / "model")
    save_filler(load_filler(str(FIXTURES / "filler-1")), folder / "filler")
    return folder


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("model", "data/predictor/predictor.json"),
        ("model", "data/predictor/0-0-0.safetensors"),
        ("filler", "data/filler/filler.json"),
        ("filler", "data/filler/network.safetensors"),
        ("filler", "data/filler/NEE/history.parquet"),
        ("filler", "data/filler/NEE/residual.safetensors"),
    ],
)
def test_a_missing_file_is_named_with_its_folder(saved, kind, file):
    folder = shutil.copytree(saved / kind, Path("copy").resolve())
    LOADERS[kind](str(folder))
    (folder / file).unlink()
    with pytest.raises(InputError) as refusal:
        LOADERS[kind](str(folder))
    assert f"{Path(file).name} is missing from {folder}" in str(refusal.value)


@pytest.mark.parametrize("text", ['{"format_version": 2, "lab', "[]", "{}"])
def test_a_damaged_manifest_is_named(saved, text):
    shutil.copytree(saved / "model", "copy")
    Path("copy/data/predictor/predictor.json").write_text(text)
    with pytest.raises(InputError, match=r"predictor\.json is damaged"):
        load_predictor("copy")


def test_a_filler_and_a_model_are_told_apart(saved):
    with pytest.raises(InputError, match="holds a fluxml filler, not a model"):
        load_predictor(saved / "filler")
    with pytest.raises(InputError, match="holds a fluxml predictor, not a gap filler"):
        load_filler(str(saved / "model"))


def test_another_folder_is_told_what_it_lacks(tmp_path):
    with pytest.raises(InputError, match=r"has no data/predictor/predictor\.json"):
        load_predictor(tmp_path)


def test_an_address_that_brings_no_file_is_not_called_foreign(tmp_path):
    (tmp_path / "fetched").mkdir()
    with pytest.raises(InputError, match="files of models:/nee/1 are missing"):
        predictor_in(tmp_path / "fetched", "models:/nee/1")
