"""The problems check and score patterns by themselves."""

import pickle

import numpy as np
import pytest
from brute_force.entropy import Truth

import gapless
from gapless.commands.lowest import Lowest
from gapless.commands.sets import Sets
from gapless.core.errors import InvalidSolutionError
from gapless.problems.entropy.patterns import Pattern

XOR = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
STAR = {"attributes": ["2", "0", "1"], "root": "2", "edges": [["0", "2"], ["1", "2"]]}


def test_a_description_round_trips_through_a_pickled_problem():
    problem = pickle.loads(pickle.dumps(Lowest(kind="u-tree", size=3).pose(XOR)))
    assert problem.describe(problem.parse(STAR)) == STAR | {"score": 2, "saved": 1}


@pytest.mark.parametrize(
    "change",
    [
        {"score": 1.5},
        {"saved": "much"},
        {"root": "0"},
        {"root": "9"},
        {"attributes": ["2", "0"]},
        {"attributes": ["2", "0", "1", "1"]},
        {"edges": [["0", "1"], ["1", "0"]]},
        {"edges": [["0", "2"], ["2", "0"]]},
        {"edges": [["0", "2", "1"]]},
        {"edges": None},
    ],
)
def test_a_false_description_is_refused(change):
    with pytest.raises(InvalidSolutionError):
        Lowest(kind="u-tree", size=3).pose(XOR).parse(STAR | change)


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        (Sets(threshold=1), Pattern((0, 1))),
        (Sets(threshold=2, max_size=1), Pattern((0, 1))),
        (Sets(threshold=2), Pattern((0, 0))),
        (Sets(threshold=2), Pattern((3,))),
        (Sets(threshold=2), Pattern(())),
        (Lowest(size=2), Pattern((0,))),
        (Lowest(size=2, kind="d-tree"), Pattern((0, 1))),
        (Lowest(size=2, kind="d-tree"), Pattern((0, 1), (-1, 1))),
    ],
)
def test_a_pattern_that_breaks_a_rule_is_refused(command, pattern):
    with pytest.raises(InvalidSolutionError):
        command.pose(XOR).score(pattern)


def test_columns_of_many_values():
    rows = np.random.default_rng(0).integers(300, size=(2000, 4))
    result = gapless.sets(rows, threshold=20)
    expected = sorted(Truth(rows).low("set", 20).values())
    assert sorted(result.patterns.scores) == pytest.approx(expected, abs=1e-10)
    assert result.solution["score"] == pytest.approx(expected[-1], abs=1e-10)


def test_a_listing_is_a_sequence():
    patterns = gapless.sets([[1] * 9], threshold=0).patterns
    every = list(patterns)
    assert (patterns[-1], patterns[60:300:7]) == (every[-1], every[60:300:7])
    with pytest.raises(IndexError):
        patterns[511]
