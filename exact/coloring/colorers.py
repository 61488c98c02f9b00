"""Puts the colorer to work: on the problem of the fewest colors, and on a bare conflict graph."""

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.errors import InvalidSolutionError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Json, Problem
from gapless.exact.coloring.bracket import Colorer, Job
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness
from gapless.search.coordinator import run_search
from gapless.search.tasks import Posed
from gapless.search.turn import Turn


class _Minimizer(Colorer[Posed]):
    """The problem's value is the number of colors."""

    def lower(self, turn: Turn) -> int:
        return int(turn.bound or 0)

    def upper(self, turn: Turn) -> int:
        return int(turn.cutoff or 0)


class ColumnColorer(_Minimizer[FewestColors]):
    """Colors the graph of distinct columns."""

    @property
    def graph(self) -> ConflictGraph:
        return self.problem.distinct_graph

    def colors(self, turn: Turn) -> Codes:
        return distinct_colors(self.problem, turn.solution)

    def offer(self, colors: Codes, turn: Turn) -> None:
        turn.offer(colors[self.problem.vertex_of.codes])

    def prove(self, bound: int, reason: str | Witness, turn: Turn) -> None:
        if isinstance(reason, str):
            turn.prove(bound, reason)
        else:
            turn.prove(*stated(self.problem, reason))


def solve_with(job: Job, problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    start(problem, best)
    if best.closed:
        return
    run_search(ColumnColorer(problem, job), best, budget)
    if not best.closed and best.bound == problem.plain_bound():
        # A stop may have come before the job began, and a greedy clique takes next to no time.
        best.prove(*stated(problem, Witness("clique", greedy_clique(problem.distinct_graph))))


def start(problem: FewestColors, best: Incumbent[Codes]) -> None:
    """See to a first coloring. In a matrix without blanks, it is the best."""
    vertex_of, distinct = problem.vertex_of
    if problem.complete or best.solution is None:
        best.offer(vertex_of)
    if problem.complete:
        best.prove(*stated(problem, Witness("clique", np.arange(distinct))))


def distinct_colors(problem: FewestColors, solution: Codes) -> Codes:
    """Equal columns have the same conflicts, so each can take the color of the first."""
    return problem.tidied(solution).codes[problem.representatives]


def stated(problem: FewestColors, witness: Witness) -> tuple[int, str, Json]:
    """A witness in the graph of distinct columns, as `prove` takes it."""
    columns = problem.representatives
    named = witness.renamed(lambda vertices: problem.named(columns[vertices]))
    return witness.bound, str(witness), named.to_json()


class _BareGraph(Problem[Codes]):
    """A solution uses the colors from 0 up."""

    sense = "min"

    def __init__(self, graph: ConflictGraph) -> None:
        self.graph = graph

    def score(self, solution: Codes) -> int:
        if (solution.repeat(self.graph.degrees) == solution[self.graph.neighbors]).any():
            raise InvalidSolutionError("two vertices that conflict share a color")
        return int(solution.max()) + 1


class _BareColorer(_Minimizer[_BareGraph]):
    @property
    def graph(self) -> ConflictGraph:
        return self.problem.graph

    def colors(self, turn: Turn) -> Codes:
        return np.asarray(turn.solution)

    def offer(self, colors: Codes, turn: Turn) -> None:
        turn.offer(colors)

    def prove(self, bound: int, reason: str | Witness, turn: Turn) -> None:
        turn.prove(bound, str(reason))


def improved(job: Job, graph: ConflictGraph, colors: Codes, budget: Budget) -> Codes:
    """The best coloring that the job finds from `colors`, on the caller's own thread."""
    best = Incumbent(problem := _BareGraph(graph))
    best.offer(colors)
    with budget.part(workers=1) as own:
        run_search(_BareColorer(problem, job), best, own)
    budget.follow(own)
    return np.asarray(best.solution)
