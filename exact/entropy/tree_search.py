"""Lists low trees with the compiled walk."""

from collections.abc import Iterator
from functools import partial

from gapless.exact.entropy.branches import Branches, Stars, Widener, branches_of, low_links
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.tree_walk import new_growth, plant, walk_trees
from gapless.problems.budget import Budget
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

# With this many branches at hand, the trees that they suffice for are listed before more are found.
_MANY_BRANCHES = 200_000


def stars_by_width(problem: Enumeration, budget: Budget) -> Iterator[Stars]:
    """The low branches of one child, of two, and so on. A stop ends them early."""
    stars = low_links(problem.relevant.data, problem.limit, budget)
    yield stars
    if problem.kind == "u-tree" and problem.most > 2:
        widener = Widener(problem.relevant.data, budget)
        while (
            len(stars.parent) and stars.children.shape[1] + 1 < problem.most and not budget.stopped
        ):
            yield (stars := widener.wider(stars, problem.limit))


@lister
def search(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    levels: list[Stars] = []

    def list_sizes(sizes: range) -> bool:
        if budget.stopped:
            return False
        branches = branches_of(levels, len(problem.relevant.data))
        return collector.share(partial(_work, collector, branches, sizes))

    listed = 0
    for stars in stars_by_width(problem, budget):
        levels.append(stars)
        # A U-tree of k nodes has no branch of more than k - 1 children.
        ready = len(levels) + 1
        if problem.kind == "u-tree" and len(stars.parent) > _MANY_BRANCHES and ready < problem.most:
            if not list_sizes(range(listed + 1, ready + 1)):
                return None
            listed = ready
    return "exhaustive search" if list_sizes(range(listed + 1, problem.most + 1)) else None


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
