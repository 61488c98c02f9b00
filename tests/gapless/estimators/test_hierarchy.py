import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from gapless import Hierarchy, HierarchyClassifier, InputError
from gapless.core.polling import Stopped
from gapless.heuristics.hierarchy.joint.ensemble import fit_ensemble
from gapless.instances.builtin import builtin_path
from gapless.instances.generators.hierarchy import planted_truth


def quick(**parameters):
    return HierarchyClassifier(effort=0.05, **parameters)


def records(name):
    frame = pd.read_csv(builtin_path(name), dtype=str)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def sample(name, share):
    X, y = records(name)
    train = X.sample(frac=share, random_state=0).index
    return X.loc[train], y[train], X.drop(train), y.drop(train)


@pytest.fixture(scope="module")
def car():
    X, y, X_test, y_test = sample("car", 0.2)
    return HierarchyClassifier(effort=0.2).fit(X, y), X_test, y_test


@parametrize_with_checks([HierarchyClassifier(effort=0.01), HierarchyClassifier("hint")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("name", "accuracy"), [("monk1", 1), ("monk2", 1), ("monk3", 0.97)])
def test_monk(name, accuracy):
    model = HierarchyClassifier().fit(*records(f"{name}_train"))
    assert model.score(*records(f"{name}_test")) >= accuracy


def test_a_fifth_of_car_gives_half_the_errors_of_boosting(car):
    model, X, y = car
    assert model.score(X, y) >= 0.972


def test_wrong_labels_do_not_hide_a_planted_hierarchy():
    random, truth = np.random.default_rng(0), planted_truth(6, 3, seed=1)
    X = random.integers(3, size=(1400, 7))
    y = truth.classify(X[:, :6])
    noisy = (y[:400] + (random.random(400) < 0.05)) % 3
    model = HierarchyClassifier(effort=0.15).fit(X[:400], noisy)
    assert model.score(X[400:], y[400:]) == 1
    assert model.hierarchy_.used == list(range(6))
    assert 0.9 < model.predict_proba(X[400:]).max(axis=1).mean() < 0.98


def test_the_hierarchy_prints_and_predicts_after_a_round_trip(car, tmp_path):
    model, X, y = car
    model.hierarchy_.save(tmp_path / "car.json")
    assert (Hierarchy.load(tmp_path / "car.json").predict(X) == y).mean() > 0.95
    assert "(buying maint)" in model.hierarchy_.structure()
    assert model.hierarchy_.formula() in str(pickle.loads(pickle.dumps(model)).result_)


def test_an_explanation_is_a_path_to_the_prediction(car):
    model, X, _ = car
    rows = X[::20]
    explained = zip(model.explain(rows), model.predict(rows), rows.to_dict("records"), strict=True)
    for explanation, prediction, known in explained:
        for step in explanation.steps:
            assert step.inputs.items() <= known.items()
            known[step.concept] = step.value
        assert explanation.values["acceptability"] == explanation.prediction == prediction
        assert f"predicted: {prediction}" in str(explanation)


@pytest.mark.parametrize("method", ["joint", "hint"])
@pytest.mark.parametrize("value", ["never seen", None])
def test_an_unseen_value_gets_a_prediction(method, value):
    X, y = records("monk1_test")
    model = quick(method=method).fit(X, y)
    rows = X[X.a5 == "1"].assign(a1=value)
    assert set(model.predict(rows)) == {"1"}
    assert model.explain(rows)[0].unseen == ["a1"]


def test_missing_is_a_value_that_can_decide_the_class():
    X = pd.DataFrame({"a": ["x", "y", None] * 40, "b": [np.nan, *range(39)] * 3})
    model = quick().fit(X, X.a.isna() | X.b.isna())
    asked = pd.DataFrame({"a": ["x", "?", np.nan], "b": [1.5, 2, 3]})
    assert model.predict(asked).tolist() == [False, True, True]


def test_numbers_are_cut_where_the_class_changes():
    X = np.random.default_rng(0).random((1500, 3))
    y = (X[:, 0] > 0.37) & (X[:, 1] < 0.81)
    model = quick().fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.98
    assert model.predict([[np.inf, -5, np.nan]]).tolist() == [True]


def test_nominal_numbers_are_not_cut():
    X = np.arange(400).reshape(-1, 1) % 40
    assert quick(nominal=[0]).fit(X, X[:, 0] % 2).score(X, X[:, 0] % 2) == 1


def test_names_and_random_numbers_do_no_harm():
    X, y = records("monk1_test")
    X["name"] = [f"robot {row}" for row in X.index]
    X["serial"] = np.random.default_rng(0).permutation(len(X))
    train = X.sample(300, random_state=0).index
    model = HierarchyClassifier(effort=0.1).fit(X.loc[train], y[train])
    assert model.score(X.drop(train), y.drop(train)) == 1


def test_rare_labels_share_one_value():
    labels = [f"common {index % 5}" for index in range(200)] + [f"rare {i}" for i in range(100)]
    model = quick().fit([[label] for label in labels], [label[0] for label in labels])
    assert model.predict([["common 1"], ["rare 7"], ["new"]]).tolist() == ["c", "r", "r"]


@pytest.mark.parametrize("method", ["joint", "hint"])
@pytest.mark.parametrize(("column", "used"), [("a2", [1]), (None, [])])
def test_a_target_of_one_attribute_or_none_gives_one_table(method, column, used):
    X, _ = records("monk1_test")
    hierarchy = quick(method=method).fit(X, X[column] if column else [0] * len(X)).hierarchy_
    assert (len(hierarchy.concepts), hierarchy.used) == (1, used)


def test_a_fit_repeats_for_the_same_seed():
    X, y = records("monk2_train")
    first, again, other = (quick(seed=seed).fit(X, y).predict_proba(X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_weights_that_sum_to_one_still_count_each_row():
    X, y = records("monk1_test")
    assert quick().fit(X, y, np.full(len(y), 1 / len(y))).score(X, y) == 1


def test_a_time_limit_leaves_a_model_and_a_warning():
    X, y = records("car")
    with pytest.warns(ConvergenceWarning, match="time limit"):
        model = HierarchyClassifier(time_limit=0).fit(X, y)
    assert np.allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"method": "deep"}, "method"), ({"effort": 0}, "effort"), ({"seed": -1}, "seed")],
)
def test_a_bad_parameter_is_named(parameters, cause):
    with pytest.raises(InputError, match=cause):
        HierarchyClassifier(**parameters).fit([[0], [1]], [0, 1])


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="101 classes"):
        quick().fit(np.zeros((303, 1)), np.arange(303) % 101)


def test_a_search_that_is_given_up_still_leaves_a_model(monkeypatch):
    def too_slow(examples, effort, budget):
        if effort == 1:
            budget.stop("time")
            raise Stopped
        return fit_ensemble(examples, effort, budget)

    monkeypatch.setattr("gapless.heuristics.hierarchy.joint.heuristic.fit_ensemble", too_slow)
    with pytest.warns(ConvergenceWarning):
        model = HierarchyClassifier().fit([["a"], ["b"]] * 10, [0, 1] * 10)
    assert model.predict([["b"], ["a"]]).tolist() == [1, 0]
    assert (model.result_.heuristic.solver, model.result_.stopped) == ("joint", "time")
