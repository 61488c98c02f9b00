"""Lists low trees with the compiled walk."""

from collections.abc import Iterator
from functools import partial

from gapless.exact.entropy.branch_table import Branches, branches_of
from gapless.exact.entropy.branches import Stars, Widener, low_links
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.tree_walk import new_growth, plant, walk_trees
from gapless.problems.budget import Budget
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

# With this many branches at hand, the trees that they suffice for are listed before more are found.
_MANY_BRANCHES = 200_000


def stars_by_width(problem: Enumeration, budget: Budget) -> Iterator[list[Stars]]:
    """The low branches of one child, of two, and so on. A stop ends them early."""
    level = list(low_links(problem.relevant.data, problem.limit, budget))
    yield level
    if problem.kind == "u-tree" and problem.most > 2:
        widener = Widener(problem.relevant.data, budget)
        while level and level[0].width + 1 < problem.most and not budget.stopped:
            yield (level := list(widener.wider(level, problem.limit)))


@lister
def search(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    blocks: list[Stars] = []

    def list_sizes(sizes: range) -> bool:
        if budget.stopped:
            return False
        branches = branches_of(blocks, len(problem.relevant.data), budget)
        return branches is not None and collector.share(partial(_work, collector, branches, sizes))

    listed = 0
    # A U-tree of k nodes has no branch of more than k - 1 children.
    for ready, level in enumerate(stars_by_width(problem, budget), start=2):
        blocks += level
        many = sum(len(stars.parent) for stars in level) > _MANY_BRANCHES
        if problem.kind == "u-tree" and many and ready < problem.most:
            if not list_sizes(range(listed + 1, ready + 1)):
                return None
            listed = ready
    return "exhaustive search" if list_sizes(range(listed + 1, problem.most + 1)) else None


def _work(collector: Collector, branches: Branches, sizes: range, worker: int) -> bool:
    problem, budget = collector.problem, collector.budget
    growth = new_growth(problem.relevant, problem.kind, sizes[0], sizes[-1])
    outlet = collector.outlet(growth.most)
    # The highest entropies go first: their trees are the ones worth seeing if the run is stopped.
    roots, done = list(range(worker, len(problem.relevant.data), collector.workers))[::-1], True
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
