"""`sets`, `trees` and `lowest` as users call them."""

import json
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gapless
from gapless import InputError
from gapless.commands.lowest import Lowest
from gapless.core.budget import Budget
from gapless.core.supervise import solver_left_running
from gapless.heuristics.entropy.forward import greedy

XOR = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
FORTY_ITEMS = " ".join(map(str, range(1, 41)))


@pytest.mark.parametrize("length", [22, 28])
def test_a_fair_column_qualifies_at_exactly_one_bit(length):
    assert gapless.sets(np.arange(length)[:, None] % 2, threshold=1).count == 1


def test_constant_items(cli, file):
    baskets = file("1 2 3\n1 2 3\n", "same.dat")
    assert cli("sets", baskets, "--threshold", 0, "--json").json()["count"] == 7
    assert cli("sets", baskets, "--threshold", 0, "--maximal", "--json").json()["count"] == 1


def test_only_a_u_tree_sees_a_parity():
    values = [gapless.lowest(XOR, kind=kind, size=3).value for kind in ("set", "u-tree", "d-tree")]
    assert values == pytest.approx([2, 2, 3])


def test_a_d_tree_keeps_an_independent_attribute():
    data = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "c": [0, 1, 0, 1]})
    result = gapless.lowest(data, kind="d-tree", size=3)
    assert (sorted(result.solution["attributes"]), result.value) == (["a", "b", "c"], 2)


@pytest.mark.parametrize("method", ["auto", "search", "sat"])
def test_one_row_of_forty_items(cli, file, method):
    command = ["sets", file(FORTY_ITEMS, "row.dat"), "--threshold", 0, "--exact", method, "--json"]
    assert cli(*command, "--count").json()["count"] == 2**40 - 1
    maximal = cli(*command, "--maximal").json()
    assert (maximal["count"], maximal["exact"]["value"], maximal["status"]) == (1, 40, "optimal")


def test_an_endless_listing_streams_and_ends_with_its_reader(file):
    stream = gapless.iter_sets(file(FORTY_ITEMS, "row.dat"), threshold=0)
    assert len({tuple(each["attributes"]) for each in islice(stream, 20_000)}) == 20_000
    stream.close()
    assert not solver_left_running()


def test_an_iterator_gives_the_listing_or_says_that_it_was_cut_short():
    options = {"kind": "u", "threshold": 2.5, "workers": 1}
    listed = gapless.trees("vote", **options).patterns
    assert list(gapless.iter_trees("vote", **options)) == list(listed)
    with pytest.raises(TimeoutError):
        list(gapless.iter_sets("vote", threshold=3, time_limit=0))


def test_a_stopped_run_keeps_a_whole_file_and_says_that_it_is_incomplete(cli, file, tmp_path):
    out = tmp_path / "sets.jsonl"
    baskets = file(FORTY_ITEMS, "row.dat")
    result = cli("sets", baskets, "--threshold", 0, "--out", out, "--time-limit", 0.2, "--json")
    assert (result.json()["complete"], result.json()["stopped"]) == (False, "time")
    assert out.read_bytes().count(b"}\n") == result.json()["count"]


def test_a_weight_is_that_many_copies(file):
    weighted = file("a,b,w\n0,0,100000\n0,1,3\n1,1,2\n")
    copies = np.repeat([[0, 0], [0, 1], [1, 1]], [100_000, 3, 2], axis=0)
    expected = sorted(gapless.sets(copies, threshold=1).patterns.scores)
    scaled = [100, 0.003, 0.002]
    for result in (
        gapless.sets(weighted, threshold=1, weight="w"),
        gapless.sets(copies[[0, -3, -1]], threshold=1, weight=scaled),
    ):
        assert sorted(result.patterns.scores) == pytest.approx(expected, abs=1e-12)


def test_every_container_gives_the_same_patterns(file):
    rows = (np.random.default_rng(0).random((60, 5)) < [0.1, 0.3, 0.5, 0.8, 0.9]).astype(int)
    frame = pd.DataFrame(rows, columns=list("01234"))
    lines = "".join(" ".join(map(str, np.flatnonzero(row))) + "\n" for row in rows)
    sources = [rows.tolist(), rows > 0, rows * 1.0, scipy.sparse.csc_array(rows), frame]
    sources += [frame.map("v{}".format), file(lines, "rows.dat")]
    expected = list(gapless.sets(rows, threshold=2).patterns)
    for source in sources:
        assert list(gapless.sets(source, threshold=2).patterns) == expected


def test_min_frequency_leaves_out_the_nearly_constant_and_the_note_suggests_it():
    rows = np.column_stack([np.eye(200, 10), 1 - np.eye(200, 1, -20), np.arange(200) < 4])
    assert "--min-frequency" in gapless.sets(rows, threshold=1).notes[-1]
    result = gapless.sets(rows, threshold=1, min_frequency=0.02)
    assert [each["attributes"] for each in result.patterns] == [["11"]]
    assert result.notes[0].startswith("left out 11 attributes")


def test_too_many_attributes_for_trees_are_refused_before_the_heuristic_runs():
    def never(problem, budget):
        raise AssertionError

    with pytest.raises(InputError, match="10,001 attributes"):
        gapless.trees(np.ones((1, 10_001)), kind="d", threshold=0, heuristic=never)


@pytest.mark.parametrize("kind", ["set", "d-tree", "u-tree"])
def test_the_greedy_takes_constant_attributes_in_one_step(kind):
    rows = np.column_stack([[0, 1], np.ones((2, 300))])
    problem = Lowest(kind=kind, size=300).pose(rows)
    found = greedy(problem, Budget(max_polls=0))
    assert (found.nodes, problem.score(found)) == (tuple(range(1, 301)), 0)


@pytest.mark.parametrize("workers", [1, 2])
def test_thousands_of_constant_attributes_are_counted(workers):
    result = gapless.sets(np.ones((1, 2000)), threshold=0, count=True, workers=workers)
    assert (result.count, result.details["counts"]["2"]) == (2**2000 - 1, 1999 * 1000)
    assert "1.14813e+602 low sets" in str(result)


def test_a_count_too_long_to_write_is_refused():
    with pytest.raises(InputError, match="--min-frequency"):
        gapless.sets(np.ones((1, 14_000)), threshold=0, count=True, workers=1)


def test_nothing_qualifies(cli):
    result = cli("sets", "vote", "--threshold", 0.1)
    assert result.status == 0
    assert "0 low sets (complete)" in result.out


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("sets", {"threshold": -1}, "--threshold"),
        ("sets", {"threshold": 1, "maximal": True, "minimal_high": True}, "choose one"),
        ("sets", {"threshold": 1, "count": True, "out": "x.csv"}, "--count"),
        ("sets", {"threshold": 1, "weight": [1, 2]}, "2 weights for 4 rows"),
        ("sets", {"threshold": 1, "weight": [1, 2, -1, 1]}, "not negative"),
        ("sets", {"threshold": 1, "weight": [0, 0, 0, 0]}, "weight 0"),
        ("sets", {"threshold": 1, "min_frequency": 0.6}, "leaves no attribute"),
        ("trees", {"threshold": 1, "kind": "x"}, "--kind"),
        ("lowest", {"size": 2, "dot": "set.dot"}, "--dot"),
        ("lowest", {"size": 4}, "has 3 attributes"),
        ("lowest", {"size": 2, "kind": "d-tree", "highest": True}, "--highest"),
        ("lowest", {"size": 2, "exact": "cpsat"}, "d-tree"),
    ],
)
def test_bad_options_are_named(command, options, cause):
    with pytest.raises(InputError, match=cause):
        getattr(gapless, command)(XOR, **options)


def test_top_gives_one_part_a_rank(cli):
    result = cli("lowest", "vote", "--kind", "d-tree", "--size", 3, "--top", 4, "--json")
    parts = json.loads(result.out)["parts"]
    values = [part["exact"]["value"] for part in parts]
    assert values == sorted(values)
    assert [part["status"] for part in parts] == ["optimal"] * 4
