"""Data on which a grouper could lose a predictor, or misplace a row, without a word."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from gapless import CategoryGrouper

ROWS = 5000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("outlier", [1e3, 1e7, 1e12])
@pytest.mark.parametrize("place", [ROWS // 2, ROWS - 1])
def test_an_outlier_erases_no_column_under_a_trend(rng, outlier, place):
    x = np.linspace(0, 1, ROWS)
    frame = pd.DataFrame({"x": x, "half": np.where(x > 0.5, "a", "b"), "noise": rng.random(ROWS)})
    y = 10 * x + rng.normal(size=ROWS)
    y[place] = outlier
    grouper = CategoryGrouper(trend={"x": "rising", "noise": "best"}).fit(frame, y)
    table = grouper.bin_table("x")
    assert len(table) > 5
    assert table["mean"].is_monotonic_increasing
    means = pd.Series(y).groupby(grouper.transform(frame).x).mean()
    assert table["mean"].values == pytest.approx(means.values)
    assert (len(grouper.groups_["half"]), len(grouper.groups_["noise"])) == (2, 1)


def test_a_long_tail_makes_no_bins_of_single_cases(rng):
    frame = pd.DataFrame(rng.normal(size=(20_000, 3)))
    y = np.exp(frame.sum(axis=1) / 2 + 2 * rng.normal(size=len(frame)))
    assert CategoryGrouper().fit(frame, y).bin_table()["count"].min() >= 5


def test_an_offset_changes_no_weight_of_evidence(rng):
    x = rng.integers(50, size=(ROWS, 1))
    plain, shifted = (CategoryGrouper().fit(x, x[:, 0] + each).bin_table() for each in (0, 1e15))
    assert shifted.woe.values == pytest.approx(plain.woe.values)


@pytest.mark.parametrize(("labels", "numeric"), [(10, False), (300, False), (50, True)])
def test_one_decisive_label_is_kept_among_many_alike(rng, labels, numeric):
    fraud = np.arange(20_000) < 8
    shops = np.where(fraud, "fake", np.char.add("s", rng.integers(labels, size=20_000).astype(str)))
    y = 50 * fraud + rng.normal(size=20_000) if numeric else fraud | (rng.random(20_000) < 0.05)
    grouper = CategoryGrouper().fit(shops[:, None], y)
    assert grouper.groups_["x0"][0] == ["fake"]
    assert len(grouper.groups_["x0"]) == 2


@pytest.mark.parametrize("slope", [0, 0.5])
def test_one_decisive_number_is_kept_in_the_middle_of_a_scale(rng, slope):
    is_zero = np.arange(20_000) < 15
    x = np.where(is_zero, 0, rng.normal(size=20_000))[:, None]
    y = is_zero | (rng.logistic(size=20_000) < slope * x[:, 0] - 3)
    grouper = CategoryGrouper().fit(x, y)
    assert grouper.bin_table().rate[grouper.transform([[0]]).item()] > 0.9


@pytest.mark.parametrize("dates", [False, True])
def test_a_few_words_do_not_turn_measurements_into_labels(rng, dates):
    x = rng.permutation(1000)
    cells = (np.datetime64("2020-01-01") + x if dates else x / 7).astype(str).astype(object)
    cells[:30] = ["<0.01", "refused", None] * 10
    frame, y = pd.DataFrame({"x": cells}), x > 500
    with pytest.warns(UserWarning, match="these count as missing: <0.01, refused"):
        grouper = CategoryGrouper(unseen="error").fit(frame, y)
    groups = grouper.transform(frame).x
    assert (groups[30:] == y[30:]).all()
    assert np.bincount(groups).tolist() == grouper.bin_table()["count"].tolist()
    assert len(CategoryGrouper(nominal=["x"]).fit(frame, y).groups_["x"]) == 1
    with pytest.raises(ValueError, match="'x' contains infinity"):
        CategoryGrouper().fit(frame.replace("refused", "inf"), y)


@pytest.mark.parametrize("gap", [0, np.nan])
def test_new_words_among_numbers_are_named(gap):
    x = np.append(np.linspace(0, 1, 200), gap)[:, None]
    grouper = CategoryGrouper(unseen="separate").fit(x, x[:, 0] > 0.5)
    with pytest.warns(UserWarning, match=r"'x0' holds numbers, so these are unseen: \$0.9$"):
        groups = grouper.transform([["$0.9"], ["0.9"], [None]])
    assert groups.ravel().tolist() == [-1, 1, 0 if gap else -1]


def test_a_third_number_goes_with_the_nearer_of_two():
    arrears = np.array([0] * 80 + [1] * 20)[:, None]
    grouper = CategoryGrouper(output="woe").fit(arrears, arrears[:, 0])
    low, high = grouper.bin_table().woe
    assert grouper.transform([[-1], [2], [None]]).ravel().tolist() == [low, high, 0]
    assert grouper.set_params(nominal=[0]).fit(arrears, arrears[:, 0]).transform([[2]]) == 0


@pytest.mark.parametrize(
    "constraint", [{"trend": "falling"}, {"min_share": 0.3}, {"max_groups": 2}]
)
def test_a_constraint_that_hides_a_strong_effect_raises(constraint):
    x = np.arange(20_000)
    # No single cut shows the narrow band.
    frame, y = pd.DataFrame({"x": (x + 15) // 30}), (x % 10 == 0) | (abs(x - 10_005) < 15)
    name = next(iter(constraint))
    with pytest.raises(ValueError, match=f"'x' predicts the target, but not in groups with {name}"):
        CategoryGrouper(**constraint).fit(frame, y)
    merged = CategoryGrouper(infeasible="merge", **constraint).fit(frame, y)
    assert merged.bin_table().note.item().startswith("predicts the target")


def test_the_type_of_the_target_counts():
    x = np.arange(400)[:, None] // 10
    assert CategoryGrouper().fit(x, pd.Series(x[:, 0], dtype="category")).target_type_ == "classes"
    prices = pd.Series([Decimal(int(each)) / 4 for each in x[:, 0]])
    assert CategoryGrouper().fit(x, prices).target_type_ == "numbers"


def test_columns_named_by_numbers_must_keep_their_order(rng):
    frame = pd.DataFrame(rng.random((100, 2)), columns=[2020, 2021])
    grouper = CategoryGrouper().fit(frame, frame[2020] > 0.5)
    with pytest.raises(ValueError, match="order of `fit`: 2020, 2021"):
        grouper.transform(frame[[2021, 2020]])
    with pytest.raises(ValueError, match="position from 0 to 1, or one of x0, x1"):
        grouper.bin_table(2020)


@pytest.mark.parametrize("labels", [100, 1000])
@pytest.mark.parametrize("others", [0, 0.1])
def test_a_telling_gap_lends_random_labels_no_credit(rng, labels, others):
    gap = rng.random(ROWS) < 0.2
    codes = np.where(gap, None, np.char.add("c", rng.integers(labels, size=ROWS).astype(str)))
    grouper = CategoryGrouper().fit(codes[:, None], rng.random(ROWS) < np.where(gap, 0.5, others))
    assert grouper.groups_["x0"][-1] == ["missing"]
    assert grouper.bin_table().share.max() > 0.75
