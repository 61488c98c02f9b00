import itertools
import math

import numpy as np
import pandas as pd
import pytest
from brute_force.grouping import MEASURES, optimum, table_of

import gapless
from gapless.core.errors import InputError
from gapless.problems.grouping.problem import GroupingProblem


def group(counts, **options):
    return gapless.group(table_of(counts), workers=1, **options)


@pytest.mark.parametrize(
    ("name", "options", "value"),
    [
        ("hair_eye", {}, 0.413393558476),
        ("hair_eye", {"measure": "theil-u", "shape": "3x3"}, 0.115293514162),
        ("hair_eye", {"min_share": 0.3}, 0.342023464396),
        ("mobility_erikson_ew", {}, 0.403303745513),
        ("adult_country_income", {}, 0.087425077787),
        ("adult_age_education", {}, 0.371894294704),
        ("adult_occupation_education", {"ordinal": "cols"}, 0.50072554722),
        ("criminals_finger_height", {"ordinal": "both"}, 0.475948250844),
        ("occupational_status", {"ordinal": "both", "measure": "tau-b"}, 0.41933683615),
        ("occupational_status", {"ordinal": "both", "measure": "somers-d"}, 0.693120816565),
    ],
)
def test_known_optima(name, options, value):
    result = gapless.group(name, **options)
    assert (result.status, result.value) == ("optimal", pytest.approx(value, abs=1e-9))


@pytest.mark.parametrize("counts", [[[4, 0], [0, 3]], [[5, 0], [0, 5]], 50 * np.eye(3)])
def test_perfect_association_scores_one(counts):
    result = group(counts)
    assert result.heuristic.value == result.exact.value == pytest.approx(1)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_scale_of_the_counts_does_not_matter(measure):
    counts = np.array([[90, 10], [80, 20], [10, 90]])
    plain = group(counts, measure=measure, ordinal="both")
    for scale in (1000, 1e10, 0.001):
        scaled = group(counts * scale, measure=measure, ordinal="both")
        assert (scaled.solution, scaled.value) == (plain.solution, pytest.approx(plain.value))
    assert measure != "tschuprow" or plain.solution["rows"] == [[0, 1], [2]]


def test_a_tie_goes_the_same_way_every_time():
    results = [group([[9, 1], [5, 5], [1, 9]], seed=seed) for seed in range(3)]
    assert all(result.solution["rows"] == [[0, 1], [2]] for result in results)


@pytest.mark.parametrize("measure", MEASURES)
def test_independence_scores_zero(measure):
    result = group([[10, 20], [20, 40], [30, 60]], measure=measure, ordinal="both")
    assert (result.status, result.gap.absolute) == ("optimal", [0, 0])
    assert result.value == pytest.approx(0, abs=1e-12)


def test_an_empty_row_is_reported_and_changes_nothing():
    result = group([[9, 1], [0, 0], [2, 7]])
    assert result.value == group([[9, 1], [2, 7]]).value
    assert result.solution["empty"] == {"rows": [1], "cols": []}
    assert "empty rows" in result.notes[0]


@pytest.mark.parametrize("heuristic", ["greedy", "divisive", "local"])
def test_heuristics_keep_the_constraints(heuristic):
    result = group([[40, 10], [10, 40], [5, 5]], max_shape="2x*", heuristic=heuristic)
    assert len(result.heuristic.solution["rows"]) == len(result.solution["rows"]) == 2
    result = group([[30, 0], [25, 25], [9, 11]], min_share=0.35, heuristic=heuristic)
    assert result.heuristic.solution["rows"] == result.solution["rows"] == [[0, 2], [1]]
    assert result.value == pytest.approx(0.29167, abs=1e-5)


def test_cramer_on_ordinal_sides_may_merge_nothing():
    result = group([[10, 0, 10], [0, 20, 0], [10, 0, 10]], measure="cramer", ordinal="both")
    assert result.value == pytest.approx(math.sqrt(0.5))
    assert len(result.solution["rows"]) == len(result.solution["cols"]) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"min_share": 0.6},
        {"shape": "5x2"},
        {"min_cell": 500},
        {"together": "cols=Brown,Blue,Hazel,Green"},
        {"together": "rows=Black,Red", "apart": "rows=Red,Black"},
    ],
)
@pytest.mark.parametrize("heuristic", ["greedy", "divisive", "local"])
def test_impossible_constraints_are_infeasible(options, heuristic):
    result = gapless.group("hair_eye", heuristic=heuristic, **options)
    assert (result.status, result.heuristic.value, result.gap) == ("infeasible", None, None)
    assert "infeasible" in str(result)


def test_a_missing_category_floats(cli, file):
    path = file("x,a,b\nlow,40,10\nmid,5,45\nhigh,38,12\nmissing,6,44\n")
    result = cli("group", path, "--ordinal", "rows", "--json").json()
    assert result["exact"]["solution"]["rows"] == [["low"], ["mid", "missing"], ["high"]]
    path = file("x,a,b\nlow,40,10\nmid,5,45\nhigh,38,12\nrefused,6,44\n")
    result = cli("group", path, "--ordinal", "rows", "--floating", "refused", "--json").json()
    assert ["mid", "refused"] in result["exact"]["solution"]["rows"]


@pytest.mark.parametrize(
    "together",
    ["Black,Blond", ["Black", "Blond"], [["Black", "Blond"]], {"rows": [["Black", "Blond"]]}],
)
def test_lists_of_labels_may_be_written_in_several_ways(together):
    rows = gapless.group("hair_eye", together=together).solution["rows"]
    assert any({"Black", "Blond"} <= set(labels) for labels in rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["hair_eye", "--measure", "gamma"], "--ordinal both"),
        (["hair_eye", "--shape", "1x3"], "two groups"),
        (["hair_eye", "--shape", "big"], "3x2"),
        (["hair_eye", "--apart", "Black,Teal"], "neither side"),
        (["hair_eye", "--floating", "Red"], "ordinal side"),
        (["mobility_erikson_ew", "--together", "I,II"], "rows=I,II"),
        (["car", "--cols", "safety"], "--rows"),
        (["car", "--rows", "colour"], "colour"),
    ],
)
def test_bad_options_are_named_in_one_line(cli, arguments, cause):
    run = cli("group", *arguments)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert cause in run.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x,a,b\nr,1,2\n", "row"), ("x,a,b\nr,1,-2\ns,3,4\n", "-2"), ("x,a,b\nr,1,z\ns,3,4\n", "z")],
)
def test_bad_tables_are_refused(cli, file, text, cause):
    run = cli("group", file(text))
    assert run.status == 2
    assert cause in run.err


def test_weighted_records_equal_their_table():
    counts = np.array([[9, 1, 3], [2, 8, 1], [8, 2, 4.5]])
    records = pd.DataFrame(
        [(f"r{i}", f"c{j}", count) for (i, j), count in np.ndenumerate(counts)],
        columns=["a", "b", "w"],
    )
    options = {"rows": "a", "cols": "b", "weight": "w"}
    assert gapless.group(records, **options).value == pytest.approx(group(counts).value)
    records["a"] = pd.Categorical(records["a"], ordered=True)
    ordinal = group(counts, ordinal="rows").value
    assert gapless.group(records, **options).value == pytest.approx(ordinal)
    with pytest.raises(InputError, match="whole counts"):
        gapless.group(records, permutations=9, **options)


def test_the_frontier_proves_each_shape_and_verifies(cli, file):
    run = cli("group", "hair_eye", "--frontier", "--max-shape", "3x4", "--json")
    parts = run.json()["parts"]
    shapes = [list(shape) for shape in itertools.product((2, 3), (2, 3, 4))]
    assert [part["details"]["shape"] for part in parts] == shapes
    assert all(part["status"] == "optimal" and part["heuristic"]["value"] for part in parts)
    assert parts[4]["exact"]["value"] == pytest.approx(0.327961570889)
    assert cli("verify", file(run.out, "result.json"), "hair_eye").status == 0
    assert "4x4" in cli("group", "hair_eye", "--frontier").out


def test_the_p_value_matches_re_solving_every_table():
    counts = np.array([[3, 0], [1, 2], [0, 2], [1, 1]])
    totals, observed = counts.sum(1), optimum(GroupingProblem(table_of(counts)))
    exact = 0
    for first in itertools.product(*(range(total + 1) for total in totals)):
        table = table_of(np.column_stack([first, totals - first]))
        if sum(first) == 5 and optimum(GroupingProblem(table)) >= observed - 1e-9:
            exact += math.prod(map(math.comb, totals, first)) / math.comb(10, 5)
    result = group(counts, permutations=600)
    low, high = result.details["permutations"]["p"]
    assert low == high == pytest.approx(exact, abs=0.07)
    assert "p-value" in str(result)
    assert "p-value" not in str(group(counts))


def test_the_p_value_is_an_interval_when_draws_stay_undecided():
    result = gapless.group("hair_eye", permutations=10**6, time_limit=0.4)
    low, high = result.details["permutations"]["p"]
    assert (low < high, result.stopped) == (True, "time")


def test_the_output_shows_shares_and_signs():
    text = str(group([[1, 9], [5, 5], [9, 1]], measure="tau-b", ordinal="both"))
    assert "50.0%" in text
    assert "signed value: -0." in text


def test_the_plot_shows_both_tables_and_the_frontier(tmp_path):
    path = tmp_path / "groups.svg"
    gapless.group("hair_eye", frontier=True, max_shape="3x2", plot=path)
    assert all(title in path.read_text() for title in ("Before", "After", "each shape"))


def test_the_plot_keeps_long_labels_apart_and_names_the_groups(tmp_path):
    labels = [f"Wholesale_and_retail_trade_and_repair_{number}" for number in range(31)]
    table = pd.DataFrame(1 + 9 * np.eye(31), labels, labels)
    gapless.group(table, exact="none", shape="3x3", plot=tmp_path / "groups.svg")
    drawn = (tmp_path / "groups.svg").read_text()
    assert all(f"air_{number} " in drawn for number in range(31))
    assert "R3: Wholesale" in drawn
