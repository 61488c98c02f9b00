import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gapless
from gapless import CategoryGrouper

X = pd.DataFrame({"city": [*"abccd"] * 8, "code": [1, 2, 3, 3, 4] * 8}, index=range(100, 140))
Y = [1, 0, 1, 1, 0] * 8


@pytest.mark.parametrize("output", ["codes", "woe"])
def test_it_passes_the_checks_of_scikit_learn(output):
    check_estimator(CategoryGrouper(output=output), on_skip=None)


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
    grouper = CategoryGrouper("tschuprow", n_groups=3, min_share=0.2, merge_classes=False)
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
    grouper = CategoryGrouper("tschuprow", min_share=0.05, exact=exact).fit(frame, y)
    for name, groups in grouper.transform(frame).items():
        assert 0.05 <= groups.value_counts(normalize=True).min() < 1
        assert [-1] in grouper.results_[name].solution["cols"]
    tree = gapless.ArbogodaiClassifier(min_share=0.05, exact=exact).fit(frame, y)
    assert (tree.predict(frame)[defaults] == -1).mean() > 0.9


def loans(rows=4000, seed=0):
    """A slope, a valley, a step and three kinds of job, beside noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 4)), columns=["slope", "valley", "step", "noise"])
    job = rng.integers(6, size=rows)
    odds = 2 * frame.slope + 8 * (frame.valley - 0.5) ** 2 + (frame.step > 0.3) + job % 3 - 4
    frame["job"] = np.array([*"pqrstu"])[job]
    return frame, (rng.logistic(size=rows) < odds).astype(int), odds


def sizes(grouper):
    return {name: len(groups) for name, groups in grouper.groups_.items()}


def test_the_data_choose_each_size_and_trend():
    frame, y, _ = loans()
    grouper = CategoryGrouper().fit(frame, y)
    assert sorted(map(sorted, grouper.groups_["job"])) == [[*"ps"], [*"qt"], [*"ru"]]
    assert (sizes(grouper)["step"], sizes(grouper)["noise"]) == (2, 1)
    assert grouper.bin_table("slope").rate.is_monotonic_increasing
    assert sizes(grouper)["slope"] >= 5
    assert np.count_nonzero(np.diff(np.sign(np.diff(grouper.bin_table("valley").rate)))) == 1
    assert grouper.bin_table("noise")[["bin", "woe", "note"]].values.tolist() == [
        ["all", 0, "no split beats chance"]
    ]
    assert {result.status for result in grouper.results_.values()} == {"optimal"}
    assert "0.15 a cut if rising" in str(grouper.results_["slope"])


@pytest.mark.parametrize("classes", [2, 4, None])
def test_noise_is_nearly_always_one_group(classes):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.random((3000, 15))).join(
        pd.DataFrame(rng.integers(2 ** np.arange(1, 16), size=(3000, 15)), columns=range(15, 30))
    )
    y = rng.integers(classes, size=3000) if classes else rng.standard_cauchy(3000)
    grouper = CategoryGrouper(nominal=range(15, 30)).fit(frame, y)
    assert sum(size > 1 for size in sizes(grouper).values()) <= 4


@pytest.mark.parametrize("weights", [None, "whole", "fractions"])
def test_identifiers_are_one_group_past_the_limit_of_a_table(weights):
    rng = np.random.default_rng(0)
    frame, y = pd.DataFrame({"id": [f"n{n}" for n in range(6000)]}), rng.random(6000) < 0.2
    given = {"whole": rng.integers(1, 9, 6000), "fractions": rng.random(6000) * 50}.get(weights)
    assert sizes(CategoryGrouper().fit(frame, y, given)) == {"id": 1}


def test_zip_codes_help_and_random_codes_do_no_harm():
    frame, _, odds = loans(12_000)
    rng = np.random.default_rng(2)
    zips = rng.integers(400, size=len(frame))
    y = rng.logistic(size=len(frame)) < odds + rng.normal(size=400)[zips]

    def auc(**more):
        X = frame.assign(**more)
        model = make_pipeline(CategoryGrouper(output="woe", nominal=[*more]), LogisticRegression())
        return roc_auc_score(y[8000:], model.fit(X[:8000], y[:8000]).decision_function(X[8000:]))

    assert auc(zip=zips) > auc() + 0.03
    assert auc(code=rng.integers(3000, size=len(frame))) > auc() - 0.001


def test_unseen_labels_go_with_the_rare_ones_and_have_no_evidence():
    labels = ["a"] * 500 + ["b"] * 300 + [f"r{n}" for n in range(200)]
    y = np.r_[np.arange(500) % 10 < 1, np.arange(300) % 10 < 9, np.arange(200) % 2]
    grouper = CategoryGrouper().fit(pd.DataFrame({"x": labels}), y)
    new = pd.DataFrame({"x": ["a", "r7", "new", None]})
    assert grouper.transform(new).x.tolist() == [0, 2, 2, 2]
    assert grouper.set_params(output="woe").transform(new).x.tolist()[2:] == [0, 0]
    assert grouper.set_params(unseen="largest").transform(new).x.iloc[2] < -1


def test_missing_values_stand_alone_only_if_they_differ():
    frame, y, _ = loans()
    frame = frame.assign(step=frame.step.mask((frame.step > 0.3) & (frame.noise < 0.2)))
    frame = frame.assign(noise=frame.noise.mask((y == 1) & (frame.index % 3 == 0)))
    grouper = CategoryGrouper().fit(frame, y)
    assert grouper.bin_table("step").bin[1].endswith("or missing")
    assert grouper.bin_table("noise").bin.tolist() == ["any number", "missing"]
    assert np.isfinite(grouper.bin_table().iv).all()


@pytest.mark.parametrize("numeric", [False, True])
def test_whole_weights_are_repeats_and_others_have_no_scale(numeric):
    frame, y, odds = loans(600)
    y, weights = odds if numeric else y, np.random.default_rng(0).integers(4, size=600)
    frame, rows = frame.assign(job=np.sort(frame.job)), np.arange(600).repeat(weights)

    def woe(*data):
        return CategoryGrouper(output="woe").fit(*data).transform(frame)

    pd.testing.assert_frame_equal(woe(frame, y, weights), woe(frame.iloc[rows], y[rows]))
    pd.testing.assert_frame_equal(woe(frame, y, weights / 7e5), woe(frame, y, weights * 100.1))


def test_the_table_and_the_weights_of_evidence_follow_their_definitions():
    frame, y, _ = loans()
    y = np.where(y, "late", "good")
    grouper = CategoryGrouper(smoothing=0).fit(frame, y)
    table, counts = grouper.bin_table("job"), pd.crosstab(grouper.transform(frame).job, y)
    assert table[["count_good", "count_late"]].values.tolist() == counts.values.tolist()
    good, late = (counts / counts.sum()).values.T
    assert table.woe.values == pytest.approx(np.log(late / good))
    assert table.iv.values == pytest.approx((late - good) * np.log(late / good))
    shrunken = CategoryGrouper(output="woe").fit(frame, y)
    assert (shrunken.bin_table(4).woe / table.woe).between(0.9, 0.9999).all()
    assert set(shrunken.transform(frame).job) == set(shrunken.bin_table("job").woe)


def test_many_classes_have_a_weight_of_evidence_each():
    frame, y, _ = loans()
    y = np.where(frame.index == 0, "rare", np.where(frame.job == "p", "p", np.where(y, "a", "b")))
    grouper = CategoryGrouper(output="woe").set_output(transform="pandas")
    woe = grouper.fit_transform(frame[["job", "slope"]].to_numpy(), y)
    assert list(woe) == [f"x{n}_{label}" for n in (0, 1) for label in ("a", "b", "p", "rare")]
    assert np.isfinite(woe).all(axis=None)
    assert ((woe.x0_p > 0) == (frame.job == "p")).all()
    assert len(grouper.groups_["x1"]) > 2


def test_a_numeric_target_has_means():
    frame, _, odds = loans()
    grouper = CategoryGrouper(output="woe").fit(frame, (odds * 1000).round().astype(int))
    table = grouper.bin_table("step")
    assert (grouper.target_type_, hasattr(grouper, "classes_")) == ("numbers", False)
    assert np.diff(table["mean"]) == pytest.approx([1000], rel=0.15)
    assert table.woe.values == pytest.approx(table["mean"] - odds.mean() * 1000, rel=0.01)
    assert np.corrcoef(grouper.transform(frame).sum(axis=1), odds)[0, 1] > 0.97


@pytest.mark.parametrize("measure", ["auto", "information-value", "mutual-information"])
def test_a_trend_binds_the_columns_that_it_names(measure):
    frame, y, _ = loans()
    grouper = CategoryGrouper(measure, trend={"valley": "falling"}, max_groups=5).fit(frame, y)
    rates = grouper.bin_table("valley").rate
    assert rates.is_monotonic_decreasing
    assert 2 <= len(rates) <= 5
    if measure == "information-value":
        assert grouper.bin_table("job").iv.sum() == pytest.approx(grouper.results_["job"].value)


def test_mdl_chooses_the_size_too():
    frame, y, _ = loans(1500)
    grouper = CategoryGrouper("mdl", bins=8).fit(frame[["job", "noise"]], y)
    assert sizes(grouper) == {"job": 3, "noise": 1}


@pytest.mark.parametrize("measure", ["auto", "tschuprow", "mdl"])
@pytest.mark.parametrize("flag", [["y"] * 98 + ["n"] * 2, [0.5] * 98 + [1.5] * 2])
def test_an_infeasible_request_raises_unless_merging_is_allowed(measure, flag):
    frame, y = pd.DataFrame({"flag": flag}), np.arange(100) % 2
    with pytest.raises(ValueError, match=r"'flag' cannot have 2 groups with min_share=0.05: .*98"):
        CategoryGrouper(measure, min_share=0.05).fit(frame, y)
    merged = CategoryGrouper(measure, min_share=0.05, infeasible="merge").fit(frame, y)
    assert "min_share" in merged.bin_table().note.item()


def test_labels_leave_the_order_of_their_rates_where_only_that_is_feasible():
    frame = pd.DataFrame({"x": ["a"] * 30 + ["b"] * 45 + ["c"] * 25})
    y = np.r_[[0] * 30, np.arange(45) % 2, [1] * 25]
    grouper = CategoryGrouper(n_groups=2, min_share=0.4).fit(frame, y)
    assert grouper.groups_["x"] == [["a", "c"], ["b"]]
    with pytest.raises(ValueError, match="'x' predicts the target, but not in groups with min_sh"):
        CategoryGrouper(min_share=0.4).fit(frame, y)


def test_a_stopped_fit_erases_no_column():
    frame, y, _ = loans()
    with pytest.warns(ConvergenceWarning):
        stopped = sizes(CategoryGrouper(time_limit=0).fit(frame, y))
    finished = sizes(CategoryGrouper().fit(frame, y))
    assert [size > 1 for size in stopped.values()] == [size > 1 for size in finished.values()]


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"trend": "up"}, Y, "trend must be one of"),
        ({"trend": {"city": "rising"}}, Y, "'city' has no order"),
        ({"trend": {"town": "rising"}}, Y, "town"),
        ({"trend": "rising"}, [0, 1, 2, 3] * 10, "two classes"),
        ({"trend": "rising"}, [1, 0, 0, 0, 0] * 8, "'code' cannot have 2 groups with trend"),
        ({"n_groups": 3, "min_share": 0.4}, Y, "'city' cannot have 3 groups.*120%"),
        ({"n_groups": 3, "max_groups": 2}, Y, "more than max_groups"),
        ({"heuristic": "local"}, Y, "need a measure"),
        ({"measure": "cramer"}, np.arange(40) / 7, "needs classes"),
        ({"measure": "information-value"}, [1, 0, 0, 0, 0] * 8, "'city' cannot .* both classes"),
        ({"target_type": "numbers"}, [*"ab"] * 20, "y of numbers"),
        ({"smoothing": -1}, Y, "smoothing"),
        ({"bins": 1000}, Y, "500 at most"),
    ],
)
def test_a_bad_request_names_its_cause(options, y, message):
    with pytest.raises(gapless.InputError, match=message):
        CategoryGrouper(**options).fit(X, y)


@pytest.mark.parametrize("y", [Y, [0, 1, 2, 2, 0] * 8, np.array(Y) / 3])
def test_labels_stay_text_in_a_picture(y, tmp_path):
    frame = X.assign(city=X.city.replace("a", r"$\frac{$"))
    figure = CategoryGrouper().fit(frame, y).plot("city", tmp_path / "bins.svg")
    assert figure.axes[0].get_yticklabels()[0].get_text().startswith(r"$\frac{$")
