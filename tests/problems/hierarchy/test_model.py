import json

import numpy as np
import pandas as pd
import pytest

import gapless
from gapless.instances.generators.hierarchy import planted_hierarchy, planted_truth
from gapless.problems.hierarchy.structure import checked, distance, quoted


@pytest.fixture(scope="module")
def model():
    rows = [("1", "lo", "a"), ("1", "hi", "b"), ("2", "lo", "b"), ("2", "hi", "c")]
    rows += [("2", "hi", "c"), ("2", "?", "d")]
    return gapless.decompose(pd.DataFrame(rows, columns=["n", "size", "y"])).best


def test_a_saved_hierarchy_loads_back_and_predicts(tmp_path):
    truth, examples = planted_truth(5), planted_hierarchy(5)
    gapless.Hierarchy.of(truth).save(tmp_path / "model.json")
    loaded = gapless.Hierarchy.load(tmp_path / "model.json")
    assert loaded.to_dict() == gapless.Hierarchy.of(truth).to_dict()
    assert (loaded.predict(examples) == examples.target.codes).all()


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"size": ["hi", None], "other": [0, 0], "n": [1.0, 2.0]}),
        {"n": [1, 2], "size": ["hi", ""]},
        [["1", "hi"], ["2", "?"]],
        np.array([[1, "hi"], [2, np.nan]], dtype=object),
    ],
)
def test_labels_match_however_they_were_read(model, data):
    assert model.predict(data).tolist() == ["b", "d"]


def test_a_value_that_training_never_had_counts_as_the_most_frequent(model):
    assert model.predict([["7", "lo"], ["1", "huge"]]).tolist() == ["b", "b"]


@pytest.mark.parametrize("data", [{"n": [1]}, [[1, 2, 3]], {"n": [1], "size": ["lo", "hi"]}])
def test_data_that_does_not_fit_is_refused(model, data):
    with pytest.raises(gapless.InputError, match=r"column|rows"):
        model.predict(data)


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored.update(format=3),
        lambda stored: stored.update(cells=1),
        lambda stored: stored.update(concepts=[]),
        lambda stored: stored.pop("attributes"),
        lambda stored: stored["concepts"].insert(0, stored["concepts"][0] | {"name": "stray"}),
        lambda stored: stored["concepts"][0]["table"].pop(),
        lambda stored: stored["concepts"][0].update(table=["z"] * 6),
        lambda stored: stored["concepts"][0].update(inputs=["n", "y"]),
        lambda stored: stored["concepts"][0].update(function="MIN"),
    ],
)
def test_a_damaged_file_is_refused(model, damage, file):
    stored = model.to_dict()
    damage(stored)
    with pytest.raises(gapless.InputError, match="does not hold a hierarchy: "):
        gapless.Hierarchy.load(file(json.dumps(stored)))


@pytest.mark.parametrize("text", ["", "[1]", "7", '{"problem": "grouping"}', b"\xff\x00"])
def test_other_files_are_refused(text, file):
    with pytest.raises(gapless.InputError):
        gapless.Hierarchy.load(file(text))


def test_distance_compares_paths_between_shared_attributes():
    # The paths ab, ac and bc have 1, 2 and 2 concepts in the first, and 2, 2 and 1 in the second.
    assert distance("((a b) c)", "(a (b c))") == pytest.approx(2 / 3)
    assert distance("((a b) c)", "(c (b a))") == 0
    assert distance("((a b) c)", "(a b d)") == 0


def test_a_structure_keeps_odd_names():
    names = ["a b", '"x"', "(", "c,d"]
    structure = "({} ({} {} {}))".format(*map(quoted, names))
    assert distance(checked(structure, names), structure) == 0
    assert distance(structure, '(("a b" "(") "c,d")') == pytest.approx(2 / 3)


@pytest.mark.parametrize("text", ["((a b) c", "(a b))", '(a "b)', "(" * 5000 + ")" * 4999])
def test_a_broken_structure_is_refused(text):
    with pytest.raises(gapless.InputError, match="do not match"):
        distance(text, "(a b)")
