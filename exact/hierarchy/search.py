"""Best-first search for the smallest hierarchy: attributes, mergers, shape, cardinalities, tables.

Every hierarchy that could beat the best one is covered by an open task, whose bound is at most its
cells. See "The proof" in docs/methods/hierarchy.md.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy.bottom_up import MOST_VALUES
from gapless.exact.hierarchy.leaves import Attributes, Leaves
from gapless.exact.hierarchy.nodes import (
    AttributeSets,
    Cardinalities,
    Mergers,
    Shapes,
    Start,
    Subsets,
)
from gapless.exact.hierarchy.projection import MOST_LEAVES_PARTIAL, Awaited, Projection
from gapless.exact.hierarchy.shapes import next_shapes
from gapless.exact.hierarchy.skeletons import Skeleton, joined
from gapless.exact.hierarchy.subset_dp import assembled
from gapless.exact.hierarchy.tables import drafted, pass_cost
from gapless.heuristics.hierarchy.draft import MAX_CELLS, finish
from gapless.heuristics.hierarchy.row_hashes import is_needed
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.search.coordinator import run_search
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Search, Task
from gapless.search.turn import Turn

# The fact "proof" says how far down this list the search has had to go.
_PROOFS = (
    "the cardinalities of the attributes needed",
    "the subset dynamic program",
    "the subset dynamic program and SAT",
    "the subset dynamic program, SAT and lists of subtrees",
)
_BY_ATTRIBUTES, _BY_SUBSET_DP, _BY_SAT, _BY_SWEEPS = range(len(_PROOFS))
# The search branches on the clash that the fewest attributes resolve, among about so many.
_CLASHES_COMPARED = 200
# Telling whether an attribute is needed takes a pass over the examples. For a first bound, passes
# of this cost in all are made even after a stop.
_FREE_COST = 75 * MILLISECOND
# Trying whole shapes settles easy inputs within this effort. After it the sweeps are far quicker,
# except where very many subtrees are equally good, so the shapes keep a small share.
_HEAD_START, _TOP_DOWN_SHARE = 400 * MILLISECOND, 1 / 32
# The head start grows by as much for so many examples. Where they fill over half the table, the
# first shapes are likely to fit, and get an even share.
_EXAMPLES_A_HEAD_START, _DENSE_TOP_DOWN_SHARE = 15_000, 1.0
# About the nanoseconds that a leaf takes when a tree is put together and looked up.
_LEAF_COST = 25_000
# Sweeps pass over all the examples for each subset.
_MOST_EXAMPLES_TO_SWEEP = 100_000


def search(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if not problem.relaxed:
        run_search(HierarchySearch(problem), best, budget)


class HierarchySearch(Search[Decomposition]):
    best_first = True
    pauses = True
    node_effort = 80_000

    def __init__(self, problem: Decomposition) -> None:
        super().__init__(problem)
        self.leaves = Leaves(problem)

    def roots(self) -> list[Open]:
        free_passes = _FREE_COST // pass_cost(self.problem.examples)
        # No table this large is ever built, so nothing is proven about such hierarchies.
        too_large = Task("too large", MAX_CELLS, stuck=True)
        top_down = self._examined(Start(0, ()), free_passes)
        if not self._suits_sweeps():
            return [top_down, too_large]
        examples = self.problem.examples
        is_dense = 2 * len(examples) > examples.combinations
        share = _DENSE_TOP_DOWN_SHARE if is_dense else _TOP_DOWN_SHARE
        head_start = _HEAD_START * (1 + len(examples) / _EXAMPLES_A_HEAD_START)
        methods = [
            Method([top_down], share=share),
            Method([Task(Start(0, (), bottom_up=True))], delay=head_start / share),
        ]
        return [Race(methods, bound=top_down.bound), too_large]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        too_wide = turn.known.get("too wide")
        if too_wide is not None and turn.bound is not None and turn.bound >= too_wide:
            # The run's bound cannot pass that stuck task's, so this one is given up too.
            return [Task("too wide", stuck=True)]
        match node:
            case Start():
                turn.spend(pass_cost(self.problem.examples))
                return [self._examined(node, 1)]
            case AttributeSets():
                return self._choose_attributes(node, turn)
        projection = Projection(self.problem, node.used, turn)
        match node:
            case Mergers():
                return self._choose_mergers(node, projection)
            case Shapes():
                return self._choose_shapes(node, projection)
            case Subsets():
                projection.learn_subset_values(self._bare_leaves(node.used), node.subsets)
                return ()
            case Cardinalities():
                return self._fit(node, projection)
        from gapless.exact.hierarchy.bottom_up import sweeps

        return sweeps.expand(node, projection, self.leaves)

    def proof(self, known: Mapping[Hashable, Any]) -> str:
        step: int = known.get("proof", _BY_ATTRIBUTES)
        return _PROOFS[step]

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        match key:
            case "proof":
                return max(old, new)
            case "too wide":
                return min(old, new)
            case ("subset values" | "colors", _):
                return np.maximum(old, new)
            case ("survivors", *_):
                return new
        return old

    def _suits_sweeps(self) -> bool:
        examples = self.problem.examples
        sizes = sorted(values.size for values in examples.inputs.values())
        return (
            not (examples.complete or self.problem.fixed)
            and len(examples) <= _MOST_EXAMPLES_TO_SWEEP
            and max([*sizes, examples.labels.size]) <= MOST_VALUES
            # The values of the leaves are numbered by one signed word.
            and math.prod(sizes[-MOST_LEAVES_PARTIAL:]) < 2**63
        )

    def _examined(self, node: Start, count: int) -> Task:
        """The same trees, once it is known of so many more attributes whether they are needed."""
        examples, varying = self.problem.examples, self.leaves.varying
        examined = node.examined + count
        more = (index for index in varying[node.examined : examined] if is_needed(examples, index))
        needed = (*node.needed, *more)
        cells = self.leaves.lower_bound(needed)
        if examined < len(varying):
            return Task(Start(examined, needed, node.bottom_up), cells)
        # In a complete table the other attributes have no effect, and serve only as idle inputs.
        optional = np.zeros(self.problem.size, np.bool_)
        optional[[index for index in varying if index not in needed]] = not examples.complete
        return Task(AttributeSets(needed, optional.tobytes(), cells, node.bottom_up), cells)

    def _choose_attributes(self, node: AttributeSets, turn: Turn) -> Iterator[Task]:
        examples, used, cutoff = self.problem.examples, node.used, cutoff_of(turn)
        turn.spend(pass_cost(examples) // 2)
        optional = np.frombuffer(node.optional, np.bool_).copy()
        clashes = examples.clashes(examples.numbered(sorted([*used, *self.leaves.in_fixed])))
        codes = turn.shared("codes", None, self._stacked_codes)
        pairs = codes[clashes[:: len(clashes) // _CLASHES_COMPARED + 1].T]
        separates = (pairs[0] != pairs[1]) & optional
        # Some attribute must tell two clashing examples apart.
        additions = separates[separates.sum(axis=1).argmin()] if len(clashes) else optional
        tasks = []
        if not len(clashes):
            projection = Projection(self.problem, used, turn)
            if len(self._bare_leaves(used)) > projection.most_leaves:
                turn.learn("too wide", node.cells)
                yield Task(node, stuck=True)
                return
            if node.bottom_up and len(used) > 1 and not projection.examples.complete:
                # Easy inputs need not load them.
                from gapless.exact.hierarchy.bottom_up import sweeps

                turn.learn("proof", _BY_SWEEPS)
                tasks.append(sweeps.first_sweep(projection, self.leaves, node.cells))
            else:
                tasks.append(Task(Mergers(used, ())))
        # An addition that leaves a clash needs one more, which costs no less than the smallest.
        is_enough, smallest = separates.all(axis=0), next(iter(self.leaves.varying), -1)
        for addition in np.flatnonzero(additions).tolist():
            more, optional[addition] = (*used, addition), False
            least = self.leaves.lower_bound(more if is_enough[addition] else (*more, smallest))
            if (cells := max(least, node.cells)) < cutoff:
                child = AttributeSets(more, optional.tobytes(), cells, node.bottom_up)
                tasks.append(Task(child, cells))
        # The last has the fewest attributes left to choose from, so it reaches whole trees soonest.
        yield from reversed(tasks)

    def _stacked_codes(self) -> Codes:
        return np.stack([values.codes for values in self.problem.examples.inputs.values()], axis=1)

    def _choose_mergers(self, node: Mergers, projection: Projection) -> Iterator[Task]:
        used, merged = node
        if merged and projection.least_values(merged[-1:]) >= self.leaves.size(merged[-1]):
            return
        leaves = self.leaves.all(used, merged, projection.least_values)
        if len(leaves) < 2:
            root = self._tree(leaves, ())
            values = tuple(concept.cardinality for concept in root.concepts())
            if root.cells < MAX_CELLS:
                yield Task(Cardinalities(used, merged, (), values), root.cells)
            return
        cells = self.leaves.lower_bound(used, self.leaves.mergers(used, merged) or ())
        yield Task(Shapes(used, merged, cells), cells)
        for index in reversed(used[used.index(merged[-1]) + 1 :] if merged else used):
            more = (*merged, index)
            if self.leaves.size(index) > 2 and (mergers := self.leaves.mergers(used, more)):
                yield Task(Mergers(used, more), self.leaves.lower_bound(used, mergers))

    def _choose_shapes(self, node: Shapes, projection: Projection) -> Expansion:
        turn = projection.turn
        turn.learn("proof", _BY_SUBSET_DP)
        leaves = self.leaves.all(node.used, node.merged, projection.least_values)
        for task in next_shapes(node, projection, leaves, cutoff_of(turn)):
            if not projection.is_counted or not isinstance(task[0], Cardinalities):
                yield task
                continue
            # On a complete table, the first tree without a needless concept is the smallest.
            yield from self._fit(task[0], projection)
            if not turn.wants(task.bound):
                return

    def _fit(self, node: Cardinalities, projection: Projection) -> Expansion:
        """Find the tables of a node's smallest tree, or else branch on a conflict set."""
        turn = projection.turn
        turn.spend(_LEAF_COST * len(node.used))
        bare = self._tree(self._bare_leaves(node.used, node.merged), node.shape)
        tree = bare.with_cardinalities(iter(node.values))
        conflict_set = yield from projection.conflict_set(tree)
        if isinstance(conflict_set, Awaited):
            yield Task(node, needs=conflict_set.key)
            return
        if conflict_set is None:
            draft = drafted(tree, projection.tables(tree), projection.examples)
            turn.offer(finish(self.problem, draft))
            return
        if not projection.examples.complete:
            turn.learn("proof", _BY_SAT)
        # Each branch widens one concept, and freezes those of the branches before it.
        choices = {id(each) for concept in conflict_set for each in concept.first_to_widen()}
        frozen, cutoff = node.frozen, cutoff_of(turn)
        for place, concept in enumerate(tree.concepts()):
            if id(concept) in choices and not frozen >> place & 1:
                values = (*node.values[:place], concept.cardinality + 1, *node.values[place + 1 :])
                if (cells := tree.with_cardinalities(iter(values)).cells) < cutoff:
                    yield Task(node._replace(values=values, frozen=frozen), cells)
                frozen |= 1 << place

    def _bare_leaves(self, used: Attributes, merged: Attributes = ()) -> list[Skeleton]:
        """With two values in every concept, for uses in which their number does not matter."""
        return self.leaves.all(used, merged, lambda _: 2)

    def _tree(self, leaves: list[Skeleton], shape: tuple[int, ...]) -> Skeleton:
        if shape:
            return assembled(leaves, shape)
        return leaves[0] if self.problem.fixed else joined(leaves, 2)


def cutoff_of(turn: Turn) -> int:
    """Hierarchies with this many cells are of no interest."""
    return min(int(turn.cutoff or MAX_CELLS), MAX_CELLS)
