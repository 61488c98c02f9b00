"""Picks the method for sets that suits the data."""

from itertools import islice

from gapless.core.budget import Budget
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.sets.search import SetListing
from gapless.heuristics.entropy.forward import greedy
from gapless.problems.entropy.problem import Enumeration

# A low set of this size has too many subsets for a search to count on visiting them.
_LONG_SET = 25
# SAT is slow for each set that it finds, so it gives way once the border proves to be large.
_MOST_SAT_CALLS = 300


@lister
def auto(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    """Search, unless a border is wanted that has long sets and few of them."""
    search, slot = SetListing(problem), collector.best.slot
    # Once a checkpoint holds the search, SAT has had its turn.
    if problem.border and not (slot and slot.stored(search)) and _has_long_set(problem, budget):
        from gapless.exact.entropy.sets.sat import PROOF, BorderSearch, collect_border, is_encodable

        if is_encodable(problem):
            border = BorderSearch(problem, budget)
            rounds = list(islice(border, _MOST_SAT_CALLS))
            if border.complete or budget.stopped:
                for found in rounds:
                    collect_border(found, problem, collector)
                return PROOF if border.complete else None
            # The search may be stopped before it comes to sets as long as these.
            for found in rounds:
                if found.low:
                    collector.note_low(next(iter(found.sets)))
    return collector.run(search)


def _has_long_set(problem: Enumeration, budget: Budget) -> bool:
    long = greedy(problem, budget) if problem.most >= _LONG_SET else None
    return long is not None and len(long.nodes) >= _LONG_SET
