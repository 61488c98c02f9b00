"""What leads a user on: the survey of thresholds, the notes, and the tree that is drawn."""

import json

import numpy as np
import pandas as pd
import pytest
from brute_force.entropy import Truth

import gapless
from gapless import InputError
from gapless.commands import entropy_counts, entropy_survey
from gapless.commands.entropy_counts import Counts
from gapless.commands.sets import Sets
from gapless.commands.trees import Trees
from gapless.core.budget import Budget

KINDS = {"set": {}, "d-tree": {"kind": "d"}, "u-tree": {"kind": "u"}}


def listing(kind, data, **options):
    return (gapless.sets if kind == "set" else gapless.trees)(data, **KINDS[kind], **options)


def baskets():
    """Thirty rare items, and ten common ones of which `tea` and `milk` go together."""
    rng = np.random.default_rng(0)
    columns = {f"rare{number}": np.arange(400) == number for number in range(30)}
    columns |= {f"common{number}": rng.random(400) < 0.3 for number in range(8)}
    columns["tea"] = rng.random(400) < 0.3
    columns["milk"] = columns["tea"] ^ (rng.random(400) < 0.05)
    return pd.DataFrame(columns).astype(int)


@pytest.fixture(scope="module")
def surveyed():
    return gapless.sets(baskets(), workers=1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_counts_match_brute_force_finished_and_cut_off(monkeypatch, kind, seed):
    monkeypatch.setattr(entropy_counts, "_TURN_EFFORT", 1)
    rng = np.random.default_rng(seed)
    rows = (rng.random((40, 5)) < rng.random(5) / 2) * rng.integers(1, 3, size=(40, 5))
    rows[:, 0] = (rows[:, 1] + rows[:, 2]) % 2
    max_size = [None, 3, None][seed]
    command = (Sets if kind == "set" else Trees)(threshold=0, max_size=max_size, **KINDS[kind])
    counts, reference = Counts(command.pose(rows), Budget(workers=1)), Truth(rows)
    # The scored pairs of one threshold serve the lower ones.
    for threshold in (1.5, 5, 0.1, 0.9, 2, 3):
        low = reference.low(kind, threshold, max_size)
        exact = counts.within(threshold)
        assert (exact.patterns, exact.complete) == (len(low), True)
        best = listing(kind, rows, threshold=threshold, max_size=max_size).details["best"]
        assert exact.most_saved == pytest.approx(best[0]["saved"] if best else 0)
        for cut in (counts.within(threshold, effort=3), counts.within(threshold, enough=7)):
            assert cut == exact if cut.complete else cut.patterns <= len(low)


def test_pairs_from_a_higher_threshold_are_those_of_the_lower_one():
    problem = Trees(kind="u", threshold=2).pose(baskets())
    lower = Trees(kind="u", threshold=0.9).pose(baskets())
    shared, own = (entropy_counts._Pairs(each, Budget()) for each in (problem, lower))
    assert lower.low_attributes < problem.low_attributes
    assert shared.caps(lower.low_attributes) == pytest.approx(own.caps(lower.low_attributes))


@pytest.mark.parametrize("kind", KINDS)
def test_the_suggestion_is_readable_and_finds_what_rare_items_would_bury(kind):
    result = listing(kind, baskets(), workers=1)
    suggested = result.details["survey"]["suggested"]
    assert suggested["min_frequency"] == 0.01
    assert result.complete
    assert result.count <= entropy_survey.READABLE + 10
    assert {"tea", "milk"} <= set(result.details["best"][0]["attributes"])
    assert result.options.items() >= suggested.items()
    assert list(listing(kind, baskets(), workers=1, **suggested).patterns) == list(result.patterns)
    assert gapless.verify(result, baskets(), workers=1).ok


def test_the_survey_is_shown_and_repeats(surveyed):
    shown, survey = str(surveyed), surveyed.details["survey"]
    assert f"--threshold {survey['suggested']['threshold']:g} --min-frequency 0.01" in shown
    assert "gapless summarize" in shown
    assert "more than" in shown
    assert sum(line.endswith("suggested") for line in shown.splitlines()) == 1
    assert gapless.sets(baskets(), workers=2).details["survey"] == survey


def test_a_given_min_frequency_or_size_is_kept():
    result = gapless.sets(baskets(), min_frequency=0.001, max_size=3)
    assert list(result.details["survey"]["suggested"]) == ["threshold"]
    rows = result.details["survey"]["counts"]
    assert {(row["min_frequency"], row["max_size"]) for row in rows} == {(0.001, 3)}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "rows", [[[0], [1]], [[1, 1]], [[1] * 40], [[0] * 40, [1] * 40], [[0, 0], [0, 1], [1, 1]]]
)
def test_degenerate_data_gets_a_short_listing(kind, rows):
    result = listing(kind, rows, workers=1)
    assert result.complete
    assert result.count <= 40 * 40
    assert result.value >= min(2, len(rows[0]))
    assert "How the count grows" in str(result)


def test_a_count_too_long_to_write_is_a_lower_bound():
    [row, *_] = gapless.sets(np.ones((1, 400))).details["survey"]["counts"]
    assert (row["count"], row["complete"]) == (10**100, False)


def test_too_many_pairs_are_not_scored(monkeypatch):
    monkeypatch.setattr(entropy_counts, "_MOST_PAIRS_EFFORT", 0)
    result = gapless.trees("vote", kind="d")
    assert (result.options["max_size"], result.value) == (2, 2)


def test_the_other_options_go_with_the_suggestion(cli, tmp_path):
    plain = cli("sets", "vote", "--json").json()
    for option in ("--count", "--maximal", "--minimal-high"):
        result = cli("sets", "vote", option, "--json").json()
        assert result["details"]["survey"] == plain["details"]["survey"]
    out, checkpoint = tmp_path / "sets.jsonl", tmp_path / "checkpoint.json"
    for _ in range(2):
        assert "suggested" in cli("sets", "vote", "--out", out, "--checkpoint", checkpoint).out
        assert len(out.read_text().splitlines()) == plain["count"]
    with pytest.raises(InputError, match="needs a threshold"):
        gapless.iter_sets("vote")


def row_that(survey, complete):
    return [row for row in survey["counts"] if row["complete"] == complete][-1]


@pytest.mark.parametrize(
    ("complete", "change"),
    [
        (True, lambda row: {}),
        (True, lambda row: {"count": row["count"] + 1}),
        (True, lambda row: {"count": row["count"] - 1}),
        (True, lambda row: {"most_saved": row["most_saved"] + 0.001}),
        (True, lambda row: {"threshold": None}),
        (True, lambda row: {"complete": False, "most_saved": None, "count": row["count"] + 1}),
        (False, lambda row: {"complete": True, "most_saved": 0.0}),
    ],
)
def test_verify_counts_the_survey_again(surveyed, tmp_path, complete, change):
    stored = json.loads(surveyed.to_json())
    row = row_that(stored["details"]["survey"], complete)
    row |= (changed := change(row))
    (path := tmp_path / "result.json").write_text(json.dumps(stored))
    verdict = gapless.verify(gapless.load_result(path), baskets(), workers=1)
    assert (verdict.ok, bool(verdict.mismatches)) == (not changed, bool(changed))


def test_a_quick_verify_says_that_it_left_the_survey(surveyed):
    unchecked = gapless.verify(surveyed, baskets(), quick=True).unchecked
    assert any("40 attributes make" in each for each in unchecked)


def test_lowest_says_when_its_answer_saves_nothing():
    cause, ways = gapless.lowest(baskets(), size=3).notes
    assert "next to nothing" in cause
    assert "merely rare" in cause
    assert "--min-frequency 0.01, or `gapless summarize`" in ways
    cause, ways = gapless.lowest([[0, 0], [0, 1], [1, 0], [1, 1]], size=2).notes
    assert "saves nothing" in cause
    assert "--min-frequency" not in ways
    for options in ({"size": 1}, {"size": 2, "highest": True}, {"size": 2, "min_frequency": 0.01}):
        assert "nothing" not in str(gapless.lowest(baskets(), **options))


def test_only_a_long_listing_points_to_summarize():
    for width in (5, 20):
        result = gapless.sets([[1] * width], threshold=0, count=True)
        assert ("summarize" in str(result)) == (width == 20)


@pytest.mark.parametrize("kind", ["d", "u"])
def test_the_tree_that_saves_most_is_drawn(tmp_path, kind):
    data = baskets()[["rare0", "rare1", "rare2", "tea", "milk"]]
    options = {"kind": kind, "threshold": Sets(threshold=0).pose(data).entropy([3, 4])}
    files = {"dot": tmp_path / "tree.dot", "plot": tmp_path / "tree.svg"}
    result = gapless.trees(data, **options, **files)
    assert result.value == 4
    assert set(result.to_networkx()) == {"tea", "milk"}
    for file in files.values():
        assert ("milk" in file.read_text(), "rare0" in file.read_text()) == (True, False)
    assert len(gapless.trees(data, **options, count=True).to_networkx()) == 4
