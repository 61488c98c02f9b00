"""Lists low trees by joining their branches depth first."""

from collections.abc import Iterator
from functools import partial

from gapless.core.budget import Budget
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.trees.branch_table import Branches, branches_of
from gapless.exact.entropy.trees.branches import Stars, Widener, low_links
from gapless.exact.entropy.trees.depth_first import grow_trees, new_tree, plant
from gapless.problems.entropy.problem import Enumeration

# With this many branches at hand, the trees that they suffice for are listed before more are found.
_MANY_BRANCHES = 200_000


def stars_by_width(problem: Enumeration, budget: Budget) -> Iterator[list[Stars]]:
    """The low branches of one child, of two, and so on. A stop ends them early."""
    level = list(low_links(relevant(problem).data, problem.limit, budget))
    yield level
    if problem.kind == "u-tree" and problem.most > 2:
        widener = Widener(relevant(problem).data, budget)
        while level and level[0].width + 1 < problem.most and not budget.stopped:
            yield (level := list(widener.wider(level, problem.limit)))


@lister
def search(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    blocks: list[Stars] = []

    def list_sizes(sizes: range) -> bool:
        if budget.stopped:
            return False
        branches = branches_of(blocks, len(relevant(problem).data), budget)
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
    tree = new_tree(relevant(problem), problem.kind, sizes[0], sizes[-1])
    collector.counters.append(lambda: dict(enumerate(tree.counts.tolist())))
    outlet = collector.outlet(tree.max_size)
    # The highest entropies go first: their trees are the ones worth seeing if the run is stopped.
    for root in range(worker, len(tree.used), collector.workers):
        plant(tree, root)
        done = False
        while not done:
            if budget.stopped:
                return False
            saved = collector.saved_cutoff(worker)
            done = grow_trees(
                tree, branches, None, outlet.buffer, problem.limit, saved, budget.flag
            )
            collector.show(outlet.drain(), worker)
    return True
