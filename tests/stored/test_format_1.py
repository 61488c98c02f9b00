"""Files in format 1 must open in every later release. Never write the ones in `1/` again."""

import json
from pathlib import Path

import pytest

import gapless

STORED = Path(__file__).parent / "1"


@pytest.mark.parametrize("problem", ["grouping", "coloring", "hierarchy", "entropy"])
def test_a_result_opens_whole_and_verifies(problem):
    path = STORED / f"{problem}.json"
    result = gapless.load_result(path)
    assert result.to_dict() == json.loads(path.read_text())
    assert gapless.verify(result, result.provenance["input"]).ok


def test_a_model_predicts():
    model = gapless.Hierarchy.load(STORED / "model.json")
    assert model.predict({"x1": ["lo"], "x2": ["med"], "x3": ["hi"]}).tolist() == ["med"]


def test_a_study_reports():
    assert "11.94%" in str(gapless.report(STORED / "study"))
