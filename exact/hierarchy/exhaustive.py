"""The definition, taken literally: every smaller tree, with a SAT call for its tables.

It shares only the fields of `Skeleton` with the search, and no logic, which makes it a check on
small inputs.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, combinations, product

import numpy as np
from pysat.formula import IDPool

from gapless.core.arrays import first_of_each
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy.skeletons import Skeleton
from gapless.exact.sat import new_solver, run_sat
from gapless.problems.hierarchy.model import Concept, Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

# Eight attributes already make 660,032 shapes, before any choice of cardinalities.
MOST_ATTRIBUTES = 7


def exhaustive(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if problem.fixed or problem.size > MOST_ATTRIBUTES:
        raise InputError(f"exhaustive takes at most {MOST_ATTRIBUTES} attributes, and no --concept")
    trees = _Trees(problem, budget)
    for used in _subsets(range(problem.size)):
        if not problem.examples.determined_by(used):
            continue
        # One flat table reproduces the examples, so nothing larger is of interest.
        most_cells = min(problem.examples.cells(used), (best.cutoff or math.inf) - 1)
        for inputs, cells in trees.tables(used, int(most_cells)):
            root = Skeleton(len(problem.target.values), inputs, cells)
            if cells < (best.cutoff or math.inf) and (true := trees.fitted(root)) is not None:
                best.offer(problem.hierarchy(_with_tables(root, true)))
        if budget.expired():
            return
    best.prove_exhausted("exhaustion")


class _Trees:
    def __init__(self, problem: Decomposition, budget: Budget) -> None:
        self.problem, self.examples, self.budget = problem, problem.examples, budget
        self.leaves = [
            Skeleton(len(a.values), attribute=i) for i, a in enumerate(problem.attributes)
        ]
        self._least_cardinality = cache(self._clique_size)

    def tables(
        self, attributes: tuple[int, ...], most_cells: int
    ) -> Iterator[tuple[tuple[Skeleton, ...], int]]:
        """The inputs of each table over exactly these attributes, and the cells of its tree."""
        for inputs in self._inputs(attributes, most_cells, least=min(2, len(attributes))):
            yield inputs, _cells(inputs)

    def _inputs(
        self, attributes: tuple[int, ...], most_cells: int, least: int = 0
    ) -> Iterator[tuple[Skeleton, ...]]:
        """Each way to divide the attributes among `least` or more nodes."""
        if most_cells < 1 or self.budget.expired():
            return
        if not attributes:
            yield ()
            return
        first, *later = attributes
        for companions in _subsets(later):
            rest = tuple(each for each in later if each not in companions)
            if rest or least < 2:
                for node in self._nodes((first, *companions), most_cells):
                    for others in self._inputs(rest, most_cells - node.cells):
                        if _cells((node, *others)) <= most_cells:
                            yield node, *others

    def _nodes(self, attributes: tuple[int, ...], most_cells: int) -> Iterator[Skeleton]:
        """A concept cannot use more values than its table has cells."""
        if len(attributes) == 1:
            yield self.leaves[attributes[0]]
            return
        for inputs, cells in self.tables(attributes, most_cells):
            most = min(math.prod(_shape(inputs)), most_cells - cells)
            for cardinality in range(self._least_cardinality(attributes), most + 1):
                yield Skeleton(cardinality, inputs, cells)

    def _clique_size(self, attributes: tuple[int, ...]) -> int:
        """Combinations that give different classes beside equal other attributes must differ."""
        others = set(self.examples.inputs).difference(attributes)
        bound, free = (self.examples.numbered(keys) for keys in (attributes, others))
        columns: list[dict[int, int]] = [{} for _ in range(bound.size)]
        codes = (each.codes.tolist() for each in (bound, free, self.examples.labels))
        for column, row, label in zip(*codes, strict=True):
            columns[column][row] = label
        clique: list[dict[int, int]] = []
        for new in sorted(columns, key=len, reverse=True):
            if all(any(old.get(row, new[row]) != new[row] for row in new) for old in clique):
                clique.append(new)
        return len(clique)

    def fitted(self, root: Skeleton) -> set[object] | None:
        """The true variables of tables that reproduce the examples, if any are found."""
        variables = IDPool()
        with new_solver() as solver:
            solver.append_formula(self._clauses(root, variables, is_root=True))
            if not run_sat(solver, self.budget):
                return None
            return {variables.obj(literal) for literal in solver.get_model() if literal > 0}

    def _clauses(
        self, node: Skeleton, variables: IDPool, is_root: bool = False
    ) -> Iterator[list[int]]:
        """A cell holds some value, and an example that may reach the cell may take that value.

        The variables are ("holds", node, cell, value) and ("takes", node, combination, value),
        where a combination is one of the values of the node's attributes.
        """
        for child in node.inputs:
            if child.inputs:
                yield from self._clauses(child, variables)
        sources = [
            self.examples.numbered(_attributes(child)).codes
            if child.inputs
            else self.examples.inputs[child.attribute].codes
            for child in node.inputs
        ]
        values = range(node.cardinality)
        representatives = first_of_each(self.examples.numbered(_attributes(node)))
        for combination, example in enumerate(representatives):
            takes = [variables.id(("takes", node, combination, value)) for value in values]
            if is_root:
                yield from ([-takes[v]] for v in values if v != self.examples.labels.codes[example])
            seen = [int(codes[example]) for codes in sources]
            possible = [
                range(child.cardinality) if child.inputs else [code]
                for child, code in zip(node.inputs, seen, strict=True)
            ]
            for cell in product(*possible):
                misses = [
                    -variables.id(("takes", child, code, value))
                    for child, code, value in zip(node.inputs, seen, cell, strict=True)
                    if child.inputs
                ]
                holds = [variables.id(("holds", node, cell, value)) for value in values]
                yield holds
                yield from ([*misses, -holds[value], takes[value]] for value in values)


def _with_tables(node: Skeleton, true: set[object]) -> Concept:
    table = np.zeros(_shape(node.inputs), np.int32)
    for cell, value in product(np.ndindex(table.shape), range(node.cardinality)):
        if ("holds", node, cell, value) in true:
            table[cell] = value
    inputs = (_with_tables(each, true) if each.inputs else each.attribute for each in node.inputs)
    return Concept(tuple(inputs), node.cardinality, table)


def _attributes(node: Skeleton) -> list[int]:
    below = (_attributes(each) if each.inputs else [each.attribute] for each in node.inputs)
    return sorted(chain.from_iterable(below))


def _shape(inputs: Sequence[Skeleton]) -> list[int]:
    return [node.cardinality for node in inputs]


def _cells(inputs: Sequence[Skeleton]) -> int:
    return math.prod(_shape(inputs)) + sum(node.cells for node in inputs)


def _subsets(items: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))
