"""A run that was cut short."""

import pandas as pd
import pytest

from fluxml.models.estimate.ann import Ann
from fluxml.models.estimate.boosting import Boosting
from fluxml.models.estimate.elm import Elm
from fluxml.sources.opening import open_source
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.system.folders import state_folder
from tests.support import SMALL_NEE


def interrupt(*arguments):
    raise KeyboardInterrupt


def test_finished_models_are_not_fitted_again_unless_the_data_has_changed(tower, monkeypatch):
    study = load_study("nee", SMALL_NEE | {"models": ["boosting", "ann", "elm", "blend"]})

    def predictions(frame):
        table = open_source(frame, study.data)
        results = run_study(study, table).results
        return pd.concat([results.predictions(), results.predictor().predict_table(table)])

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Elm, "learn", interrupt)
        run_study(study, tower)
    with monkeypatch.context() as patch:
        patch.setattr(Boosting, "learn", lambda *_: 1 / 0)
        patch.setattr(Ann, "fit_repeats", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            predictions(tower.assign(LE=tower["LE"] * 1.01))
        resumed = predictions(tower)
    assert not list(state_folder().rglob("facts"))
    pd.testing.assert_frame_equal(resumed, predictions(tower), check_exact=True)
