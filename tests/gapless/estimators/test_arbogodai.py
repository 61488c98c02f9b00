import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from gapless import ArbogodaiClassifier


def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(ArbogodaiClassifier(), on_skip=None)


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=400),
            "color": rng.choice(["red", "green", "blue", None], 400),
            "noise": pd.Categorical(rng.integers(4, size=400)),
        }
    )
    return X, np.where(X.color.isna() | (X.color == "red"), "a", np.where(X["size"] > 0, "b", "c"))


def test_it_learns_from_text_numbers_and_missing_values(mixed):
    X, y = mixed
    model = pickle.loads(pickle.dumps(ArbogodaiClassifier().fit(X[:300], y[:300])))
    assert model.score(X[300:], y[300:]) >= 0.98
    assert (model.n_leaves_, model.status_, model.feature_importances_[2]) == (3, "optimal", 0)
    assert "color?" in model.to_text()
    assert "size?" in model.to_dot()


def test_a_handful_of_separable_cases_is_enough_for_a_split():
    assert ArbogodaiClassifier().fit([[1], [2], [3], [7], [8], [9]], [*"aaabbb"]).n_leaves_ == 2


def test_an_unseen_value_follows_the_largest_child():
    model = ArbogodaiClassifier().fit([["p"]] * 10 + [["q"]] * 20, [0] * 10 + [1] * 20)
    assert model.predict([["p"], ["new"], [None]]).tolist() == [0, 1, 1]


def test_numbers_are_a_scale_unless_they_are_declared_labels():
    x = np.arange(6).repeat(20)
    X, y = pd.DataFrame({"x": x}), x % 2
    assert ArbogodaiClassifier().fit(X, y).n_leaves_ == 6
    assert ArbogodaiClassifier(nominal=[0]).fit(X, y).n_leaves_ == 2
    assert ArbogodaiClassifier().fit(X.astype("category"), y).n_leaves_ == 2


def test_weights_that_add_up_to_one_do_not_prune_the_tree(mixed):
    assert ArbogodaiClassifier().fit(*mixed, sample_weight=np.full(400, 1 / 400)).n_leaves_ == 3


def test_the_time_limit_leaves_a_model_and_a_warning(mixed):
    with pytest.warns(ConvergenceWarning):
        model = ArbogodaiClassifier(time_limit=0).fit(*mixed)
    assert (model.status_, len(model.predict(mixed[0]))) == ("feasible", 400)


@pytest.mark.parametrize(
    ("rule", "values"),
    [
        (lambda X: (X < 2).sum(axis=1) >= 2, 2000),
        (lambda X: (X < 2).sum(axis=1), 2000),
        (lambda X: (X.a < 2) ^ (X.b < 2), 2000),
        (lambda X: (X.a == 0) & (X.b == 0), 300),
    ],
)
def test_a_noise_column_with_many_values_does_no_harm(rule, values):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(10_000, 3)), columns=[*"abc"])
    y = rule(X).to_numpy()
    y = np.where(rng.random(len(y)) < 0.2, rng.permutation(y), y)
    noisy = X.assign(zip=[f"z{code}" for code in rng.integers(values, size=len(X))])
    without, beside = (
        ArbogodaiClassifier().fit(frame[:7000], y[:7000]).score(frame[7000:], y[7000:])
        for frame in (X, noisy)
    )
    assert beside >= without - 0.01 > 0.8


def test_many_values_that_tell_the_class_are_worth_their_cost():
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=3000)
    y = codes % 5
    X = pd.DataFrame({"weak": (y == 0) & (codes < 100), "zip": [f"z{code}" for code in codes]})
    assert ArbogodaiClassifier().fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.99
