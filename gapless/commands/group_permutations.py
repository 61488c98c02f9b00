"""A p-value that allows for the optimization: re-solve tables drawn with the same margins."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints, Table
from gapless.core.errors import InputError
from gapless.core.problem import TOLERANCE, Json
from gapless.core.result import Result
from gapless.problems.grouping.problem import GroupingProblem

# The limit of NumPy's hypergeometric draws.
MOST_CASES = 10**9 - 1
# One draw may take this many times its even part of the time that is left.
_PATIENCE = 10
# Each has an `exceeds`, which is quicker than finding a draw's optimum.
_SEARCHES = {"table": "gapless.exact.grouping.search", "mdl": "gapless.exact.grouping.mdl.search"}


def check_countable(table: Table, option: str) -> None:
    if (table.counts % 1).any():
        raise InputError(f"{option} needs whole counts, and this table has fractions")
    if table.counts.sum() > MOST_CASES:
        raise InputError(f"{option} takes at most {MOST_CASES:,} cases")


def patience(budget: Budget, draws_left: int) -> float:
    """The seconds that the next draw may take."""
    return _PATIENCE * budget.remaining / draws_left


def permutation_test(
    problem: GroupingProblem,
    observed: Result,
    draws: int,
    budget: Budget,
    solve: Callable[[GroupingProblem, Budget], Result],
) -> Json:
    """`p` is an interval: its ends count the undecided draws as below, and as reaching.

    The statistic is the optimum or, without an exact side, the value that `solve` finds.
    """
    random = np.random.default_rng(budget.seed)
    counts = problem.table.counts.astype(np.int64)
    verdicts: list[bool | None] = []
    while len(verdicts) < draws and not budget.expired():
        budget.activity = lambda: f"permutation {len(verdicts) + 1:,} of {draws:,}"
        drawn = problem.with_cells(_shuffled(counts, random).astype(float))
        seconds = patience(budget, draws - len(verdicts))
        verdicts.append(_reaches(drawn, observed, budget, seconds, solve))
    reaching = verdicts.count(True)
    undecided = draws - reaching - verdicts.count(False)
    return {
        "draws": draws,
        "reaching": reaching,
        "undecided": undecided,
        "p": p_interval(draws, reaching, undecided),
    }


def p_interval(draws: int, reaching: int, undecided: int) -> list[float]:
    return [(1 + reaching) / (1 + draws), (1 + reaching + undecided) / (1 + draws)]


def _shuffled(counts: Ints, random: np.random.Generator) -> Ints:
    """The table that results from dealing the cases' columns out to the rows at random.

    `scipy.stats.random_table` draws other tables from the same seed, and stored tests must repeat.
    """
    if len(counts) > counts.shape[1]:
        return _shuffled(counts.T, random).T
    left, rows = counts.sum(0), []
    for total in counts.sum(1):
        rows.append(random.multivariate_hypergeometric(left, total))
        left = left - rows[-1]
    return np.array(rows)


def _reaches(
    drawn: GroupingProblem,
    observed: Result,
    budget: Budget,
    seconds: float,
    solve: Callable[[GroupingProblem, Budget], Result],
) -> bool | None:
    """Whether a drawn table scores as high as the observed one, or None if that stays open."""
    assert observed.value is not None
    if observed.exact is None:
        result = solve(drawn, budget)
        if result.stopped or observed.stopped:
            return None
        return result.value is not None and result.value >= observed.value - TOLERANCE
    exceeds = import_module(_SEARCHES[drawn.variant]).exceeds
    verdict: bool | None = exceeds(drawn, observed.value - TOLERANCE, budget, seconds)
    if verdict and observed.status != "optimal":
        bound = observed.exact.bound
        return (bound is not None and exceeds(drawn, bound - TOLERANCE, budget, seconds)) or None
    return verdict
