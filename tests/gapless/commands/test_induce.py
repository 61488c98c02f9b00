import numpy as np
import pandas as pd
import pytest
from brute_force.crossed import groupings, measure_of

import gapless
from gapless.commands.induce import Induce
from gapless.core.budget import Budget
from gapless.problems.grouping.side import Rules


def random_frame(seed, rows=60, values=4, classes=3):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.choice([*"pqrst"[:values]], rows) for name in "ab"})
    return frame.assign(n=rng.integers(5, size=rows), y=rng.integers(classes, size=rows))


def best_split(frame, measure):
    def value(name, rows, cols):
        table = np.zeros((len(set(rows.values())), len(set(cols.values()))))
        for cell, label in zip(frame[name].tolist(), frame.y.tolist(), strict=True):
            table[rows[cell], cols[label]] += 1
        return measure_of(measure, table) if min(table.shape) > 1 else 0

    return max(
        value(name, rows, cols)
        for name in "abn"
        for rows in groupings(sorted(set(frame[name])), Rules(ordinal=name == "n"))
        for cols in groupings(sorted(set(frame.y)), Rules())
    )


def splits(node, frame):
    """Each split of a described tree, with the rows that reach it."""
    if "children" in node:
        yield node, frame
        for group, child in zip(node["rows"], node["children"], strict=True):
            yield from splits(child, frame[frame[node["predictor"]].isin(group)])


@pytest.mark.parametrize("measure", ["tschuprow", "cramer", "gk-tau", "theil-u"])
@pytest.mark.parametrize("heuristic", ["greedy", "none"])
def test_every_node_has_the_best_split(measure, heuristic):
    frame = random_frame(len(measure + heuristic))
    result = gapless.induce(frame, measure=measure, heuristic=heuristic, prune=False)
    assert result.status == "optimal"
    for part, (node, rows) in zip(result.parts, splits(result.solution, frame), strict=True):
        assert part.exact.value == pytest.approx(best_split(rows, measure), abs=1e-9)
        assert part.solution["rows"] == node["rows"]


def test_a_stopped_run_leaves_a_tree_and_a_valid_bound():
    frame, command = random_frame(0), Induce(prune=False)
    optimum = best_split(frame, "tschuprow")
    for polls in (0, 2, 5, 10, 20, 60):
        with Budget(max_polls=polls) as budget:
            result = command.solve(command.pose(frame), budget)
        assert (result.status, result.stopped) == ("feasible", "time")
        assert result.exact.value - 1e-9 <= optimum <= result.exact.bound + 1e-9


def test_lenses_prints_the_tree_and_both_splits_of_each_node(cli):
    out = cli("induce", "lenses").out
    assert "reduced: none (12 of 12)" in out
    assert out.count("greedy") == out.count("optimum") > 2


def test_a_leaf_may_conclude_on_a_group_of_classes():
    leaves = gapless.induce("lenses", max_depth=1).solution["children"]
    assert [leaf["classes"] for leaf in leaves] == [["none"], ["soft", "hard"]]


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_pruned_to_one_leaf(seed):
    result = gapless.induce(random_frame(seed, rows=300, classes=2))
    assert (result.details["leaves"], result.parts) == (1, [])


def test_an_interaction_without_main_effects_is_learned():
    rows = [(a, b, a == b) for a in "pq" for b in "pq"] * 10
    assert gapless.induce(pd.DataFrame(rows)).details == {"leaves": 4, "depth": 2, "accuracy": 1}


def test_numbers_are_cut_sharply_and_missing_ones_join_their_like():
    x = np.arange(1000.0) / 8
    frame = pd.DataFrame({"x": [*x, *[np.nan] * 30], "y": [*(x > 41.3), *[False] * 30]})
    result = gapless.induce(frame)
    assert (result.solution["cuts"], result.details["leaves"]) == ([41.3125], 2)
    assert "<= 41.3125 or missing" in str(result)
    assert gapless.verify(result, frame)


def test_a_file_of_measurements_may_spell_its_numbers_and_gaps_freely(file):
    rows = [f"{n / 2},{n > 30}" for n in range(80)] + ["2.50,False", "NA,True", "NA,True"]
    result = gapless.induce(file("\n".join(["x,y", *rows])))
    assert (result.solution["cuts"], result.details["accuracy"]) == ([15.25], 1)


@pytest.mark.parametrize("text", ["a,y\np,1\nq,1\n", "a,y\np,1\np,2\n"])
def test_one_class_or_no_varying_predictor_gives_a_leaf(cli, file, text):
    result = cli("induce", file(text), "--json").json()
    assert (result["status"], result["exact"]["value"]) == ("optimal", 0)


def test_identifiers_are_left_out():
    frame = pd.DataFrame({"id": [f"n{i}" for i in range(40)], "a": [*"pq"] * 20, "y": [0, 1] * 20})
    result = gapless.induce(frame)
    assert result.solution["predictor"] == "a"
    assert any("id" in note for note in result.notes)


def test_verify_accepts_a_result_and_notices_a_changed_leaf(cli, file):
    out = cli("induce", "lenses", "--json").out
    assert cli("verify", file(out, "good.json"), "lenses").status == 0
    changed = out.replace('"class": "soft"', '"class": "hard"')
    assert cli("verify", file(changed, "bad.json"), "lenses").status != 0


def test_the_tree_converts_to_a_picture_dot_and_networkx(tmp_path):
    result = gapless.induce("lenses", plot=tmp_path / "tree.svg", dot=tmp_path / "tree.dot")
    for name in ("tree.svg", "tree.dot"):
        assert "astigmatism" in (tmp_path / name).read_text()
    assert result.to_networkx().edges[0, 1]["condition"] == "reduced"


def with_noise(rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.choice([*"pq"], rows), "zip": rng.integers(200, size=rows)})
    return frame.assign(y=(frame.a == "p") ^ (rng.random(rows) < 0.3))


def test_the_value_is_that_of_group_with_or_without_the_charge():
    frame = with_noise()
    for charge, predictor in ((True, "a"), (False, "zip")):
        result = gapless.induce(frame, nominal="zip", max_depth=1, charge=charge)
        assert (result.status, result.solution["predictor"]) == ("optimal", predictor)
        assert result.value == pytest.approx(gapless.group(frame, rows=predictor, cols="y").value)
        assert gapless.verify(result, frame)


def test_a_split_that_is_not_worth_its_cost_is_no_solution():
    frame = with_noise()
    plain = gapless.induce(frame, nominal="zip", max_depth=1, charge=False)
    with pytest.raises(ValueError, match="cost more than they save"):
        Induce(nominal="zip").pose(frame).parse(plain.solution)


def test_a_predictor_that_cannot_meet_the_least_share_displaces_none():
    frame = with_noise().assign(a=["p"] * 390 + ["q"] * 10, zip=np.arange(400) % 12)
    result = gapless.induce(frame, nominal="zip", max_depth=1, min_share=0.2)
    assert result.solution["predictor"] == "zip"


def test_weights_past_the_range_of_exact_results_are_refused():
    with pytest.raises(gapless.InputError, match="limit for exact results"):
        gapless.induce(random_frame(0).assign(w=[1e40, *[1] * 59]), target="y", weight="w")


@pytest.mark.parametrize("measure", ["mutual-information", "information-value"])
def test_a_root_split_by_information_is_the_best_of_any_predictor(measure):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice([*"pqr"], (300, 4)), columns=[*"abcd"])
    frame["y"] = rng.random(300) < 0.2 + 0.3 * (frame.c == "p") + 0.28 * (frame.b == "q")
    result = gapless.induce(frame, measure=measure, max_depth=1, heuristic="none")
    values = [gapless.group(frame, rows=name, cols="y", measure=measure).value for name in "abcd"]
    assert (result.status, result.value) == ("optimal", pytest.approx(max(values)))
    bounds = result.instance.root_problem.upper_bounds
    assert [bounds[index] for index in range(4)] == pytest.approx(values)


def test_a_tree_refuses_mdl():
    with pytest.raises(gapless.InputError, match="mdl does not work in a tree"):
        gapless.induce("lenses", measure="mdl")
