"""Files in format 1 must open in every later release. Never write the stored ones again."""

import json
from pathlib import Path

import pytest

import gapless

STORED = Path(__file__).parent / "1"
MEASUREMENTS = Path(__file__).parent / "1-measurements"


@pytest.mark.parametrize("problem", ["grouping", "coloring", "hierarchy", "entropy"])
def test_a_result_opens_whole_and_verifies(problem):
    path = STORED / f"{problem}.json"
    result = gapless.load_result(path)
    assert result.to_dict() == json.loads(path.read_text())
    assert gapless.verify(result, result.provenance["input"]).ok


def test_gaps_are_converted_in_parts_too_and_only_once(file):
    stored = json.loads((MEASUREMENTS / "decompose.json").read_text())
    assert (stored["heuristic"]["value"], stored["exact"]["value"]) == (336, 136)
    assert stored["gap"]["relative"] == [200 / 336] * 2
    result = gapless.load_result(file(json.dumps(stored | {"parts": [stored]}), "parts.json"))
    assert result.gap.relative == result.parts[0].gap.relative == [200 / 136] * 2
    assert gapless.load_result(file(result.to_json(), "saved.json")) == result


@pytest.mark.parametrize("relative", [[0.5, 0.5], [200 / 336], [None, None]])
def test_a_false_gap_is_not_mended_by_the_conversion(file, relative):
    stored = json.loads((MEASUREMENTS / "decompose.json").read_text())
    stored["gap"]["relative"] = relative
    path = file(json.dumps(stored), "false.json")
    verdict = gapless.verify(path, MEASUREMENTS / "records.csv", quick=True)
    assert verdict.mismatches == ["the gap does not follow from the values and the bound"]


def test_a_model_predicts():
    model = gapless.Hierarchy.load(STORED / "model.json")
    assert model.predict({"x1": ["lo"], "x2": ["med"], "x3": ["hi"]}).tolist() == ["med"]


def test_a_study_reports():
    assert "11.94%" in str(gapless.report(STORED / "study"))


@pytest.mark.parametrize("command", ["induce", "decompose"])
def test_a_result_on_measurements_verifies(command):
    """Its dates were labels, as were its few numbers beside NA, and nothing was cut beforehand."""
    assert gapless.verify(MEASUREMENTS / f"{command}.json", MEASUREMENTS / "records.csv").ok


@pytest.mark.parametrize("model", ["model.json", "decompose.json"])
def test_a_model_of_measurements_predicts_as_it_did(cli, model):
    run = cli("predict", MEASUREMENTS / model, MEASUREMENTS / "records.csv")
    assert run.out == (MEASUREMENTS / "predicted.csv").read_text()


def test_a_tree_of_format_1_says_why_it_cannot_predict():
    with pytest.raises(gapless.InputError, match="run induce again"):
        gapless.ArbogodaiTree.load(MEASUREMENTS / "induce.json")


def test_a_least_share_of_format_1_bound_the_classes_too():
    assert gapless.verify(MEASUREMENTS / "induce_share.json", MEASUREMENTS / "records.csv").ok
