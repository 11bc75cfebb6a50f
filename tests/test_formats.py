"""Runs that a release saved open in every later one. `formats/N` was written by the first release of format N."""

import pandas as pd
import pytest

import bertcls
from bertcls import run_folder
from bertcls.cli import printing
from bertcls.model import BertclsConfig
from tests.support import running, tiny

FOLDERS = sorted((running.ROOT / "tests/formats").iterdir())


def test_the_results_of_the_first_format_still_print(capsys):
    printing.run(run_folder.read_results(FOLDERS[0]))
    assert "Majority class" in capsys.readouterr().out


def test_the_current_format_is_among_them():
    assert FOLDERS[-1].name == str(run_folder.FORMAT_VERSION)
    assert BertclsConfig().format_version == run_folder.MODEL_FORMAT


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_predicts_and_scores_as_it_did(folder):
    recorded = pd.DataFrame(tiny.read_csv(folder / "predictions.csv"))
    found = pd.DataFrame(bertcls.predict(folder, recorded))
    written = [own if isinstance(own, str) else ";".join(own) for own in found["prediction"]]
    assert written == recorded["prediction"].tolist()
    assert found["confidence"].tolist() == pytest.approx(recorded["confidence"].astype(float).tolist(), abs=1e-4)
    assert bertcls.evaluate(folder, recorded) == run_folder.read_results(folder)["test"]
