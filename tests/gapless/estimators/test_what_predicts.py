"""What a model prints and saves is what it predicts by."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import gapless
from gapless import ArbogodaiClassifier, HierarchyClassifier


def passengers(seed, rows=600):
    """Women and children mostly survive, and the deck matters a little."""
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(rows) < 0.15, np.nan, rng.integers(2, 140, rows) / 2)
    X = pd.DataFrame({"sex": rng.choice(["f", "m"], rows), "age": age})
    X["deck"] = rng.choice(["A", "B", "C"], rows)
    chance = np.where((X.sex == "f") | (X.age < 12), 0.95, 0.2) - 0.17 * (X.deck == "C")
    return X, pd.Series(np.where(rng.random(rows) < chance, "yes", "no"), name="survived")


@pytest.mark.parametrize("vote", [None, False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_hierarchy_classifier_prints_what_predicts(seed, vote):
    X, y = passengers(seed)
    model = HierarchyClassifier(effort=0.1, vote=vote).fit(X, y)
    printed, chances = str(model.result_), model.predict_proba(X)
    assert ("the vote of" in printed) == model.vote_
    if not model.vote_:
        assert model.predict(X).tolist() == model.hierarchy_.predict(X).tolist()
    for line in re.findall(r"not needed: (.*)", printed):
        shuffled = X.assign(**{name: np.roll(X[name], 1) for name in line.split(", ")})
        assert (model.predict_proba(shuffled) == chances).all()


def test_one_hierarchy_predicts_where_a_vote_adds_nothing():
    X = pd.DataFrame([[a, b, c] for a in "xyz" for b in "xyz" for c in "ny"] * 9, columns=[*"abc"])
    model = HierarchyClassifier(effort=0.1).fit(X, X.a == X.b)
    assert not model.vote_
    assert "not needed: c" in str(model.result_)
    assert (model.predict_proba(X.assign(c="n")) == model.predict_proba(X.assign(c="y"))).all()


def test_a_saved_hierarchy_holds_its_intervals(tmp_path):
    X, y = passengers(0)
    hierarchy = HierarchyClassifier(effort=0.1).fit(X, y).hierarchy_
    hierarchy.save(tmp_path / "model.json")
    loaded = gapless.Hierarchy.load(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == hierarchy.predict(X).tolist()
    assert loaded.predict([["m", 4.25, "A"], ["m", 44.25, "A"]]).tolist() == ["yes", "no"]


def test_decompose_cuts_measurements_as_the_classifier_does():
    X, y = passengers(0)
    result = gapless.decompose(X.assign(survived=y))
    ages = result.best.attributes[1].values
    assert ages == HierarchyClassifier("hint").fit(X, y).hierarchy_.attributes[1].values
    assert (len(ages) <= 11, ages[0][:6], ages[-1]) == (True, "(-inf,", "missing")
    assert any("intervals" in note and "age" in note for note in result.notes)
    for options in ({"nominal": "age"}, {"intervals": False}):
        kept = gapless.decompose(X.assign(survived=y), m=2, **options).best.attributes[1]
        assert len(kept.values) == X.age.nunique(dropna=False)


def test_decompose_keeps_a_few_whole_numbers_as_labels():
    frame = pd.DataFrame({"a": np.arange(40) % 20, "b": np.arange(40) // 20})
    result = gapless.decompose(frame.assign(y=(frame.a + frame.b) % 2))
    assert (result.status, len(result.best.attributes[0].values)) == ("optimal", 20)


def test_close_cuts_print_apart():
    X = pd.DataFrame({"t": 1_700_000_000 + np.arange(150)})
    y = (X.t > 1_700_000_047) & (X.t < 1_700_000_098)
    for text in (
        str(gapless.induce(X.assign(y=y), columns="t")),
        str(gapless.decompose(X.assign(y=y), columns="t")),
        ArbogodaiClassifier().fit(X, y).to_text(),
        str(gapless.CategoryGrouper(output="labels").fit(X, y).transform(X).t.unique().tolist()),
    ):
        assert "1700000047.5" in text
        assert "1700000097.5" in text


@pytest.mark.parametrize("seed", range(20))
def test_a_printed_cut_is_the_cut(seed):
    rng = np.random.default_rng(seed)
    low, high = np.sort(rng.choice(1000, 2, replace=False) / 10.0 ** rng.integers(-9, 12))
    model = ArbogodaiClassifier().fit([[low], [high]] * 9, [0, 1] * 9)
    cut = float(re.search(r"<= (\S+):", model.to_text())[1])
    assert model.predict([[cut], [np.nextafter(cut, np.inf)]]).tolist() == [0, 1]


def test_ordered_labels_that_a_node_never_saw_are_printed_where_they_go():
    rows = [("p", "lo", 0), ("p", "hi", 1), *(("q", level, 2) for level in ("lo", "mid", "hi"))]
    frame = pd.DataFrame(rows * 20, columns=["a", "level", "y"])
    result = gapless.induce(frame, order="level=lo,mid,hi")
    assert "lo, mid: 0" in str(result)
    assert gapless.ArbogodaiTree.from_dict(result.solution).predict([["p", "mid"]]).tolist() == [0]


@pytest.mark.parametrize("gap", ["NA", "-", "n/a", "Null"])
def test_distinct_measurements_with_one_gap_are_a_scale(file, gap):
    lines = [f"{n * 0.37:.2f},{n > 3000}" for n in range(5000)]
    result = gapless.induce(file("\n".join(["x,y", *lines, f"{gap},True"])))
    assert (len(result.solution["cuts"]), result.details["accuracy"]) == (1, 1)
    assert "or missing" in str(result)


@pytest.mark.parametrize("command", ["induce", "decompose"])
def test_predict_prints_classes_as_typed_and_formulas_as_text(cli, file, tmp_path, command):
    classes = ["-1", "+", "-", "+/-", "-2.5e3", "=1+1", "-A1", "@x", "\x1b[31mred"]
    records = file("\n".join(["a,y", *[f"v{n},{label}" for n, label in enumerate(classes)] * 20]))
    cli(command, records, "--save", tmp_path / "model.json")
    lines = cli("predict", tmp_path / "model.json", records).out.splitlines()[1:10]
    expected = [*classes[:5], "'=1+1", "'-A1", "'@x", r"\x1b[31mred"]
    assert [line.partition(",")[2] for line in lines] == expected


def test_predict_names_what_it_could_not_read(cli, file, tmp_path):
    X = pd.DataFrame({"x": [0.5, 1.25, 2.5] * 9})
    ArbogodaiClassifier().fit(X, X.x > 2).save(tmp_path / "model.json")
    new = file("x;z\n1,250;a\nheavy;b\n")
    run = cli("predict", tmp_path / "model.json", new, "--decimal", "comma")
    assert run.out.splitlines()[1:] == ["2,False", "3,False"]
    assert "no numbers count as missing: heavy" in run.err


@pytest.mark.parametrize("command", ["induce", "decompose"])
def test_a_constant_model_predicts(cli, file, tmp_path, command):
    cli(command, file("a,y\np,1\nq,1\n"), "--save", tmp_path / "model.json")
    assert cli("predict", tmp_path / "model.json", file("a,b\nr,s\n")).out == "row,y\n2,1\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda tree: tree.update(format=3),
        lambda tree: tree.update(cuts=[]),
        lambda tree: tree.update(cuts=["a"]),
        lambda tree: tree.update(predictor="z"),
        lambda tree: tree["children"].pop(),
        lambda tree: tree["children"][0].update({"class": True}),
        lambda tree: tree["children"][0].update(counts=[]),
        lambda tree: tree["attributes"][0].update(notation="roman"),
    ],
)
def test_a_damaged_tree_is_refused(damage, file):
    tree = ArbogodaiClassifier().fit([[1], [2]] * 9, [False, True] * 9).model_.to_dict()
    damage(tree)
    with pytest.raises(gapless.InputError, match="does not hold a tree: "):
        gapless.ArbogodaiTree.load(file(json.dumps(tree)))


def test_a_tree_is_not_taken_for_a_hierarchy(tmp_path):
    gapless.induce("lenses", save=tmp_path / "tree.json")
    with pytest.raises(gapless.InputError, match="holds a tree, not a hierarchy"):
        gapless.Hierarchy.load(tmp_path / "tree.json")
