"""Bottom-up merging."""

from itertools import combinations

from gapless.core.budget import Budget
from gapless.problems.summary.problem import Sets, Summary


def greedy(problem: Summary, budget: Budget) -> Sets:
    """From single attributes, merge the two sets that save most, until no merge saves anything."""
    sets = [[attribute] for attribute in range(problem.size)]
    while not budget.expired():
        gains = [
            (problem.saved(a + b) - problem.saved(a) - problem.saved(b), a, b)
            for a, b in combinations(sets, 2)
            if len(a) + len(b) <= problem.most
        ]
        gain, a, b = max(gains, key=lambda each: each[0], default=(0, [], []))
        if gain <= 1e-9:
            break
        a += b
        sets.remove(b)
    return sets
