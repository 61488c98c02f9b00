"""Entropies under weights of any size, and over many rows, against exact arithmetic."""

import math

import numpy as np
import pytest
from brute_force.entropy import Truth, key, random_data
from brute_force.exact import wide_weights

import gapless
from gapless.commands.sets import Sets
from gapless.core.budget import Budget
from gapless.core.errors import InvalidSolutionError
from gapless.exact.entropy.counting.partition import extensions, new_partition, stacked
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import Pattern
from gapless.solving.solve import solve


def weighted(seed, width):
    """Columns in any order, with weights far apart or, for near ties, all but equal."""
    random = np.random.default_rng(seed)
    rows = random_data(seed, width)[0][:30, random.permutation(width)]
    weights = wide_weights(random, len(rows), [1e9, 1e12, 1e15, 1e20, 1e300][seed % 5])
    if seed % 3 == 0:
        weights = 1e9 + random.integers(9, size=len(rows))
    weights = weights / [1, weights.sum()][seed % 2]
    return rows, weights, Truth(rows, weights, exact=True)


@pytest.mark.parametrize(
    ("kind", "highest", "method"),
    [
        ("set", False, "search"),
        ("set", True, "search"),
        ("d-tree", False, "search"),
        ("d-tree", False, "cpsat"),
        ("u-tree", False, "search"),
    ],
)
def test_the_best_few_match_exact_arithmetic(kind, highest, method):
    for seed in range(15):
        rows, weights, truth = weighted(seed, 5)
        size = 2 + seed % 3
        expected = sorted(truth.scores(kind, size).values(), reverse=highest)[:3]
        options = {"kind": kind, "size": size, "highest": highest, "exact": method}
        result = gapless.lowest(rows, top=3, weight=weights, **options)
        assert result.status == "optimal"
        assert [part.value for part in result.parts] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("method", ["search", "levelwise", "sat"])
@pytest.mark.parametrize("kind", ["set", "d-tree", "u-tree"])
def test_listings_match_exact_arithmetic(kind, method):
    for seed in range(15):
        rows, weights, truth = weighted(seed, 6 if kind == "set" else 4)
        threshold = abs(np.random.default_rng(seed).choice(list(truth.up_to(kind).values())))
        options = {"threshold": threshold, "weight": weights, "exact": method}
        if kind == "set":
            result = gapless.sets(rows, **options)
        else:
            result = gapless.trees(rows, kind=kind, **options)
        listed = {key(kind, pattern): pattern["score"] for pattern in result.patterns}
        assert result.complete
        assert listed == pytest.approx(truth.low(kind, threshold), abs=1e-11)


def test_gains_too_small_to_tell_from_rounding_still_add_up():
    attributes, bulk = 1500, 5e13
    rows = np.eye(attributes + 1, attributes, dtype=np.int8)
    weights = np.append(np.ones(attributes), bulk)
    each = (math.log2(bulk) + math.log2(math.e)) / bulk
    assert each < 1e-12
    problem = Sets(threshold=0, weight=weights, count=True).pose(rows)
    result = solve(problem, Budget(workers=1, max_polls=1000), "none")
    assert (result.value, result.complete) == (int(1e-9 / each), False)
    with pytest.raises(InvalidSolutionError):
        problem.score(Pattern(tuple(range(attributes))))


def test_a_million_equal_gains_are_not_all_rounded_one_way():
    cells = 1_100_000
    rows = np.arange(2 * cells, dtype=np.int32)
    first_row = np.append(np.arange(cells) * 2, 3 * cells - 2)
    data = Attributes(
        names=("pair", "member"),
        values=(range(cells), (0, 1)),
        weights=np.ones(2 * cells, dtype=np.int64),
        first_item=np.array([0, cells - 1, cells]),
        first_row=first_row,
        rows=np.concatenate([rows[2:], rows[1::2]]),
    )
    partition, expected = new_partition(data), pytest.approx(math.log2(2 * cells), abs=1e-11)
    assert extensions(partition, [0], np.array([1]))[0] == expected
    assert stacked(partition, [0, 1])[-1] == expected
