"""Lists low trees with the compiled walk."""

from functools import partial

from gapless.exact.entropy.branches import Branches, StarFinder, branches_of
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.tree_walk import new_growth, plant, walk_trees
from gapless.problems.budget import Budget
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

# With this many branches at hand, the trees that they suffice for are listed before more are found.
_MANY_BRANCHES = 200_000


def star_finder(problem: Enumeration, budget: Budget) -> StarFinder:
    widest = min(problem.most - 1, 1) if problem.kind == "d-tree" else problem.most - 1
    return StarFinder(problem.relevant.data, widest, budget)


@lister
def search(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    finder, listed = star_finder(problem, budget), 0
    while listed < problem.most:
        while not finder.done and not budget.stopped:
            finder.widen(problem.limit)
            if len(finder.levels[-1].parent) > _MANY_BRANCHES:
                break
        if budget.stopped:
            return None
        # A tree of k nodes has no branch of more than k - 1 children.
        sizes = range(listed + 1, (problem.most if finder.done else len(finder.levels) + 1) + 1)
        branches = branches_of(finder.levels, len(finder.data))
        if not collector.share(partial(_work, collector, branches, sizes)):
            return None
        listed = sizes[-1]
    return "exhaustive search"


def _work(collector: Collector, branches: Branches, sizes: range, worker: int) -> bool:
    problem, budget = collector.problem, collector.budget
    growth = new_growth(problem.relevant, problem.kind, sizes[0], sizes[-1])
    outlet = collector.outlet(growth.most)
    roots, done = list(range(worker, len(problem.relevant.data), collector.workers)), True
    while (roots or not done) and not budget.stopped:
        if done:
            plant(growth, roots.pop())
        floor = collector.floor(worker)
        done = walk_trees(growth, branches, None, outlet.buffer, problem.limit, floor, budget.flag)
        collector.show(outlet.drain(), worker)
    collector.tally(dict(enumerate(growth.counts.tolist())), worker)
    nodes, parents = growth.largest[:, : growth.largest_size[0]].tolist()
    collector.note_low(Pattern(tuple(nodes), tuple(parents)), worker)
    return done and not roots
