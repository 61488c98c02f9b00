"""The formula that says a graph has a coloring with k colors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from gapless.core.data import Codes, Ints
from gapless.core.errors import InputError
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.problem import FewestColors

if TYPE_CHECKING:
    from pysat.formula import CNF

MAX_CLAUSES = 20_000_000
_BATCH_LITERALS = 50_000
_ORDERED_VERTICES = 40

# Literals that are assumed to hold.
Cube: TypeAlias = tuple[int, ...]


class Formula:
    """Variable `v * k + c + 1` says that vertex v may take color c, both counted from 0.

    Renaming the colors of any coloring makes it satisfy the clauses that break symmetry: call the
    color of the clique's i-th vertex i, and number the others as they first occur in `ordered`.
    """

    def __init__(self, graph: ConflictGraph, k: int, clique: Ints) -> None:
        self.graph, self.k = graph, k
        self.clique = clique[:k]
        self.variables = graph.order * k
        self.size = (len(graph.neighbors) // 2 + graph.order) * k
        by_degree = graph.by_degree()
        self.ordered = by_degree[~np.isin(by_degree, self.clique)][:_ORDERED_VERTICES]

    def batches(self) -> Iterator[list[list[int]]]:
        """The clauses, a few at a time. There are about `size` of them at most."""
        literals = np.arange(1, self.variables + 1).reshape(self.graph.order, self.k)
        fixed = np.arange(len(self.clique))
        yield literals[self.clique, fixed, None].tolist()
        step = _BATCH_LITERALS // max(self.k, 1) + 1
        for first in range(0, len(literals), step):
            yield literals[first : first + step].tolist()
        # Where the clique rules a color out, one clause says so, and other edges need none for it.
        possible = np.ones(literals.shape, np.bool_)
        for color, vertex in enumerate(self.clique):
            others = self.graph.adjacent(vertex)
            possible[others, color] = possible[vertex] = False
            yield [[-int(literals[vertex, color]), -x] for x in literals[others, color].tolist()]
        edges = self.graph.edges()
        for first in range(0, len(edges), step):
            ends = edges[first : first + step]
            edge, shared = np.nonzero(possible[ends[:, 0]] & possible[ends[:, 1]])
            yield (-literals[ends[edge], shared[:, None]]).tolist()
        for color in range(len(self.clique) + 1, self.k):
            earlier, later = literals[self.ordered, color - 1 : color + 1].T.tolist()
            yield [[-literal, *earlier[:place]] for place, literal in enumerate(later)]

    def split(self, cube: Cube) -> list[Cube]:
        """Cubes that share out the models of this one, by the first color that a vertex may take.

        The vertex has few colors left, and takes them from many neighbors that have few too.
        """
        graph, k = self.graph, self.k
        free, is_open = np.ones((graph.order, k), np.bool_), np.ones(graph.order, np.bool_)
        taken = [divmod(literal - 1, k) for literal in cube if literal > 0]
        for vertex, color in [*zip(self.clique, range(k), strict=False), *taken]:
            free[graph.adjacent(vertex), color] = free[vertex] = is_open[vertex] = False
        if not is_open.any():
            return [cube]
        options = np.maximum(free.sum(axis=1), 1)
        tails, scarcity = graph.tails(), free / options[:, None] ** 2
        taken_away = (free[tails] * scarcity[graph.neighbors]).sum(axis=1)
        appeal = np.bincount(tails, taken_away, graph.order) / options**2
        vertex = int(np.where(is_open, appeal, -1).argmax())
        literals = (vertex * k + np.flatnonzero(free[vertex]) + 1).tolist()
        return [
            (*cube, *(-earlier for earlier in literals[:place]), literal)
            for place, literal in enumerate(literals)
        ]

    def coloring(self, model: list[int]) -> Codes:
        """Each vertex takes the first color that it may."""
        allowed = np.reshape(model[: self.variables], (-1, self.k)) > 0
        return np.asarray(allowed.argmax(axis=1), np.int32)

    def legend(self) -> list[str]:
        """Comment lines for a DIMACS file."""
        return [
            f"c UNSATISFIABLE confirms that the graph needs at least {self.k + 1} colors.",
            f"c Satisfiable if and only if the graph can be colored with {self.k} colors.",
            f"c Variable v * {self.k} + c + 1: vertex v may take color c, both counted from 0.",
            f"c This clique takes the colors 0, 1, ...: {' '.join(map(str, self.clique))}",
            f"c Further colors first occur in order along: {' '.join(map(str, self.ordered))}",
        ]

    def refuse_if_large(self) -> None:
        if self.size > MAX_CLAUSES:
            raise InputError(
                f"the formula would have up to {self.size:,} clauses; the limit is {MAX_CLAUSES:,}"
            )


def exported_formula(problem: FewestColors, value: float | None) -> "CNF":
    """Satisfiable if fewer colors than `value` are enough."""
    from pysat.formula import CNF

    k = problem.size if value is None else max(int(value) - 1, 0)
    formula = Formula(problem.graph, k, greedy_clique(problem.graph))
    formula.refuse_if_large()
    cnf = CNF()
    cnf.clauses = [clause for batch in formula.batches() for clause in batch]
    cnf.nv, cnf.comments = formula.variables, formula.legend()
    return cnf
