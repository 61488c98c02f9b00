"""What is known about the colors that a graph needs, shared by the methods that narrow it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gapless.core.arrays import compacted
from gapless.core.budget import Budget
from gapless.core.data import Codes, Ints
from gapless.core.incumbent import Incumbent
from gapless.exact.turns import Work, run, until
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness

# Methods that need the adjacency matrix leave larger graphs alone.
MAX_DENSE_ORDER = 10_000


@dataclass(eq=False)
class Bracket:
    """The best coloring of a graph, and a number of colors that it is no use to go below.

    For a subgraph, `lower` may come from the rest of the graph. News go to the two callbacks.
    """

    graph: ConflictGraph
    colors: Codes
    lower: int = 0
    on_coloring: Callable[[Codes], object] = lambda _: None
    on_bound: Callable[[int, str | Witness], object] = lambda *_: None

    def __post_init__(self) -> None:
        self.colors, self.upper = compacted(self.colors)

    def closed(self) -> bool:
        return self.upper <= self.lower

    @cached_property
    def clique(self) -> Ints:
        """The largest clique known."""
        return greedy_clique(self.graph)

    def offer(self, colors: Codes) -> None:
        colors, count = compacted(colors)
        if count < self.upper:
            self.colors, self.upper = colors, count
            self.on_coloring(colors)

    def prove(self, bound: int, reason: str | Witness) -> None:
        if bound > self.lower:
            self.lower = bound
            self.on_bound(bound, reason)

    def prove_by(self, witness: Witness) -> None:
        self.prove(witness.bound, witness)

    def part(
        self, graph: ConflictGraph, vertices: Ints, on_coloring: Callable[[Codes], object]
    ) -> "Bracket":
        """The bracket of the subgraph on `vertices`, whose bounds hold for this graph too."""

        def on_bound(bound: int, reason: str | Witness) -> None:
            self.prove(bound, reason if isinstance(reason, str) else reason.renamed(vertices.take))

        return Bracket(graph, self.colors[vertices], self.lower, on_coloring, on_bound)

    def rising(self, decide: Callable[[int], Work]) -> Work:
        """Ask whether `lower` colors are enough, for as long as that raises `lower`."""
        asked = -1
        while asked < self.lower < self.upper:
            asked = self.lower
            yield from until(lambda: self.lower > asked, decide(asked))  # noqa: B023


def solve_with(
    method: Callable[[Bracket, Budget], Work],
    problem: FewestColors,
    best: Incumbent[Codes],
    budget: Budget,
) -> None:
    """Run a method on the graph of distinct columns, reporting to `best` as it goes."""
    vertex_of, columns = problem.vertex_of.codes, problem.representatives

    def report(bound: int, reason: str | Witness) -> None:
        if isinstance(reason, str):
            best.prove(bound, reason)
        else:
            named = reason.renamed(lambda vertices: problem.named(columns[vertices]))
            best.prove(bound, str(reason), named.to_json())

    if problem.complete:
        best.offer(vertex_of)
        report(len(columns), Witness("clique", np.arange(len(columns))))
        return
    colors = np.arange(len(columns), dtype=np.int32)
    if best.solution is not None:
        # Equal columns have the same conflicts, so each can take the color of the first.
        colors = problem.tidied(best.solution).codes[columns]
    bracket = Bracket(
        problem.distinct_graph, colors, 0, lambda found: best.offer(found[vertex_of]), report
    )
    bracket.on_coloring(bracket.colors)
    run(until(bracket.closed, method(bracket, budget)), budget)
    if not bracket.lower:
        # A stop came before the method began, and a greedy clique takes next to no time.
        bracket.prove_by(Witness("clique", bracket.clique))
