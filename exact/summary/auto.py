"""The exact solvers for summaries that the registry names."""

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.summary.exhaustive import exhaustive, steps
from gapless.problems.summary.problem import Sets, Summary

# Up to here the dynamic program ends before column generation would, and it compiles far less.
_MOST_STEPS = 1e7


def auto(problem: Summary, best: Incumbent[Sets], budget: Budget) -> None:
    """The dynamic program for small data, and otherwise column generation."""
    (exhaustive if steps(problem) <= _MOST_STEPS else columns)(problem, best, budget)


def columns(problem: Summary, best: Incumbent[Sets], budget: Budget) -> None:
    """Column generation for prices, a listing of the sets within the gap, and set packing."""
    from gapless.exact.summary.search import ColumnGeneration
    from gapless.search.coordinator import run_search

    best.offer([])
    if problem.most < 2 or len(problem.varying) < 2:
        best.prove_exhausted("the objective's range")
        return
    run_search(ColumnGeneration(problem), best, budget)
