import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import gapless
from gapless import CategoryGrouper

X = pd.DataFrame({"city": [*"abccd"] * 8, "code": [1, 2, 3, 3, 4] * 8}, index=range(100, 140))
Y = [1, 0, 1, 1, 0] * 8


def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(CategoryGrouper(), on_skip=None)


def test_frames_keep_their_names_and_whole_numbers_are_categories():
    grouper = CategoryGrouper().fit(X, Y)
    assert grouper.groups_ == {"city": [["a", "c"], ["b", "d"]], "code": [[1, 3], [2, 4]]}
    expected = pd.DataFrame(dict.fromkeys(X, 1 - np.array(Y)), index=X.index)
    pd.testing.assert_frame_equal(grouper.transform(X), expected)
    assert grouper.get_feature_names_out().tolist() == ["city", "code"]


def test_unseen_categories_follow_the_chosen_rule():
    new = pd.DataFrame({"city": ["b", "z"], "code": [2, 9]})
    for rule, expected in (("largest", [[1, 1], [0, 0]]), ("separate", [[1, 1], [-1, -1]])):
        assert CategoryGrouper(unseen=rule).fit(X, Y).transform(new).values.tolist() == expected
    labels = CategoryGrouper(unseen="separate", output="labels").fit(X, Y).transform(new)
    assert labels.city.tolist() == ["b, d", "unseen"]
    with pytest.raises(ValueError, match="'city' has the unseen value 'z'"):
        CategoryGrouper(unseen="error").fit(X, Y).transform(new)


def test_it_agrees_with_group_under_constraints():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"a": rng.choice([*"pqrstu"], 500), "y": rng.integers(4, size=500)})
    grouper = CategoryGrouper(n_groups=3, min_share=0.2, merge_classes=False)
    result = gapless.group(frame, rows="a", shape="3x*", min_share=0.2, unmerged="cols")
    assert grouper.fit(frame[["a"]], frame.y).groups_["a"] == result.solution["rows"]
    assert grouper.results_["a"].value == pytest.approx(result.value)


def test_measurements_become_intervals_and_constant_columns_one_group():
    x = np.linspace(0, 1, 200)
    grouper = CategoryGrouper().fit(np.column_stack([x, np.ones(200)]), x > 0.3)
    assert grouper.transform([[-5, 1], [0.29, 1], [0.31, 2]]).tolist() == [[0, 0], [0, 0], [1, 0]]


def test_ordered_categoricals_merge_only_with_neighbors():
    ordered = pd.DataFrame({"city": pd.Categorical(X.city, [*"abcd"], ordered=True)})
    groups = CategoryGrouper().fit(ordered, Y).groups_["city"]
    assert [label for group in groups for label in group] == [*"abcd"]


@pytest.mark.parametrize("exact", ["auto", "none"])
@pytest.mark.parametrize("common", [1, 3])
def test_a_least_share_binds_the_groups_and_not_a_rare_class(exact, common):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"debt": rng.random(4000), "job": rng.choice([*"pqrstu"], 4000)})
    defaults = rng.random(4000) < np.where((frame.debt > 0.9) & (frame.job < "s"), 0.8, 0)
    y = np.where(defaults, -1, rng.integers(common, size=4000))
    assert defaults.mean() < 0.05
    grouper = CategoryGrouper(min_share=0.05, exact=exact).fit(frame, y)
    for name, groups in grouper.transform(frame).items():
        assert 0.05 <= groups.value_counts(normalize=True).min() < 1
        assert [-1] in grouper.results_[name].solution["cols"]
    tree = gapless.ArbogodaiClassifier(min_share=0.05, exact=exact).fit(frame, y)
    assert (tree.predict(frame)[defaults] == -1).mean() > 0.9
