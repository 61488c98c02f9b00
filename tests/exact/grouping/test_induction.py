"""The best split of a node, where predictors nearly tie and the counts are large."""

from itertools import combinations, permutations, product
from math import sqrt

import numpy as np
import pandas as pd
import pytest

import gapless
from gapless.commands.induce import Induce
from gapless.core.budget import Budget


def nearly_independent(seed):
    """Every combination has the same large weight, plus a few cases."""
    rng = np.random.default_rng(seed)
    values = [[*"pqr"[: rng.integers(2, 4)]] for _ in "abc"]
    frame = pd.DataFrame(product(*values, ["no", "yes"]), columns=[*"abcy"])
    frame["w"] = 10 ** rng.integers(3, 9) + rng.integers(4, size=len(frame))
    return frame[[*rng.permutation([*"abc"]), "y", "w"]]


def best_tschuprow(frame):
    """Over all groupings of predictors with up to three values, in exact integers."""

    def t(rows):
        no, yes = map(sum, zip(*rows, strict=True))
        # The squared distance of each row from independence, times the total squared.
        gaps = sum((a * yes - b * no) ** 2 / (a + b) for a, b in rows)
        return sqrt(gaps / (no * yes * (no + yes)) / sqrt(len(rows) - 1))

    def groupings(table):
        yield table.tolist()
        for pair in combinations(range(3), 2) if len(table) == 3 else ():
            yield [table[list(pair)].sum(0).tolist(), table[3 - sum(pair)].tolist()]

    tables = (frame.groupby([name, "y"]).w.sum().unstack().to_numpy() for name in "abc")
    return max(t(rows) for table in tables for rows in groupings(table))


@pytest.mark.parametrize("order", list(permutations("abc")))
def test_a_faint_association_is_found_in_any_column_order(order):
    frame = pd.DataFrame(product((0, 1), repeat=4), columns=[*"abcy"])
    frame["w"] = 100_000 + ((frame.c == frame.y) & (frame.a == frame.b))
    result = gapless.induce(frame[[*order, "y", "w"]], weight="w", prune=False)
    assert (result.status, result.solution["predictor"]) == ("optimal", "c")
    assert result.value == pytest.approx(2.49999e-6, rel=1e-5)


@pytest.mark.parametrize("heuristic", ["greedy", "none"])
def test_near_ties_agree_with_brute_force(heuristic):
    for seed in range(40):
        frame = nearly_independent(seed)
        result = gapless.induce(frame, weight="w", max_depth=1, prune=False, heuristic=heuristic)
        assert result.status == "optimal"
        assert result.value == pytest.approx(best_tschuprow(frame), abs=1e-9)


@pytest.mark.parametrize("polls", [0, 1, 3, 8])
def test_a_stop_among_near_ties_leaves_a_valid_bound(polls):
    command = Induce(weight="w", max_depth=1, prune=False)
    for seed in range(20):
        frame = nearly_independent(seed)
        with Budget(max_polls=polls) as budget:
            result = command.solve(command.pose(frame), budget)
        assert result.exact.value - 1e-9 <= best_tschuprow(frame) <= result.exact.bound + 1e-9
