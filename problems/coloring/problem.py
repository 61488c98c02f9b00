"""The two questions about a coloring: the fewest colors, and the fewest errors with K colors.

A solution is an integer array with a color for each vertex, or for each column of the matrix.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gapless.core.arrays import Numbered, by_appearance, first_of_each
from gapless.core.data import Codes, Graph, Ints
from gapless.core.errors import InputError, InvalidSolutionError, counted
from gapless.core.problem import Json, Problem
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.matrix import PartitionMatrix
from gapless.problems.coloring.step import DecompositionStep
from gapless.problems.coloring.witness import Witness


class ColoringProblem(Problem[Codes]):
    """What both questions share. `subject` is a bare graph, or a step of decomposition."""

    name = "coloring"

    def __init__(self, subject: Graph | DecompositionStep) -> None:
        self.subject = subject
        self.sense = "min"
        self.notes = list(subject.notes)

    @property
    def size(self) -> int:
        """The number of vertices or columns."""
        subject = self.subject
        return len(subject.vertices) if isinstance(subject, Graph) else subject.matrix.width

    @property
    def title(self) -> str:
        if isinstance(self.subject, Graph):
            vertices = "1 vertex" if self.size == 1 else f"{self.size:,} vertices"
            edges = counted(len(self.subject.edges), "edge")
            return f"Coloring of a graph with {vertices} and {edges}"
        shape = f"{self.subject.matrix.height}x{self.size}"
        return f"Coloring of the {shape} partition matrix of {', '.join(self.subject.bound.names)}"

    @cached_property
    def labels(self) -> Sequence[Any]:
        """Each vertex's label, or each column's values."""
        subject = self.subject
        return subject.vertices if isinstance(subject, Graph) else subject.bound.combinations()

    @cached_property
    def graph(self) -> ConflictGraph:
        """The conflict graph, with a vertex for each label."""
        if isinstance(self.subject, Graph):
            return ConflictGraph.from_edges(self.size, self.subject.edges)
        return self.subject.matrix.conflicts()

    @cached_property
    def matrix(self) -> PartitionMatrix:
        """The partition matrix. A graph's has a row for each edge, whose two ends differ."""
        if isinstance(self.subject, DecompositionStep):
            return self.subject.matrix
        edges = self.subject.edges
        rows, labels = np.divmod(np.arange(edges.size, dtype=np.int32), 2)
        ends = edges.astype(np.int32).ravel()
        return PartitionMatrix(len(edges), self.size, 2, rows, ends, labels, np.ones(edges.size))

    def tidied(self, solution: Any) -> Numbered:
        """Check a solution's form, and number its colors in order of appearance."""
        colors = np.asarray(solution)
        if colors.shape != (self.size,) or (self.size and colors.dtype.kind not in "iu"):
            raise InvalidSolutionError(f"a coloring must be {self.size} whole numbers")
        return by_appearance(colors)

    def errors(self, colors: Codes) -> int:
        """The edges within a color, or the examples that the tables G and H get wrong."""
        if isinstance(self.subject, Graph):
            ends = colors[self.subject.edges]
            return int(np.count_nonzero(ends[:, 0] == ends[:, 1]))
        return round(self.matrix.merged(colors).errors())

    def named(self, vertices: Any) -> list[Any]:
        """Vertices as they stand in JSON."""
        labels = [self.labels[vertex] for vertex in np.asarray(vertices).tolist()]
        return (
            [list(label) for label in labels]
            if isinstance(self.subject, DecompositionStep)
            else labels
        )

    def located(self, labels: Any) -> Ints:
        """The inverse of `named`."""
        try:
            keys = [tuple(label) if isinstance(label, list) else label for label in labels]
            return np.array([self._places[key] for key in keys], np.int64)
        except (KeyError, TypeError) as error:
            raise InvalidSolutionError(f"not a vertex or column: {error}") from None

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {label: vertex for vertex, label in enumerate(self.labels)}

    def describe(self, solution: Codes) -> Json:
        colors, count = self.tidied(solution)
        groups: list[list[Any]] = [[] for _ in range(count)]
        for color, label in zip(colors.tolist(), self.named(range(self.size)), strict=True):
            groups[color].append(label)
        if isinstance(self.subject, DecompositionStep):
            return {"bound": self.subject.bound.names, "colors": groups}
        return {"colors": groups}

    def parse(self, described: Mapping[str, Any]) -> Codes:
        if isinstance(self.subject, DecompositionStep):
            names = self.subject.bound.names
            if described.get("bound", names) != names:
                raise InvalidSolutionError(f"the bound set is not {', '.join(names)}")
        groups = described.get("colors")
        if not isinstance(groups, list | tuple):
            raise InvalidSolutionError("'colors' must hold a list of members for each color")
        members = [self.located(group) for group in groups]
        colors = np.full(self.size, -1, np.int32)
        for color, vertices in enumerate(members):
            colors[vertices] = color
        if sum(map(len, members)) != self.size or (colors < 0).any():
            raise InvalidSolutionError("every vertex or column must have exactly one color")
        return colors


class FewestColors(ColoringProblem):
    """Color a graph, or the columns of a partition matrix, so that no conflict shares a color."""

    variant = "colors"

    def __init__(self, subject: Graph | DecompositionStep) -> None:
        super().__init__(subject)
        if isinstance(subject, DecompositionStep) and not subject.matrix.consistent:
            pair = subject.contradiction()
            first, second = subject.lines[pair]
            one, other = (subject.target.values[code] for code in subject.target.codes[pair])
            raise InputError(
                f"rows {first} and {second} have equal inputs but different classes "
                f"({one!r} and {other!r}); use --colors K to find the fewest errors"
            )

    @property
    def objective(self) -> str:
        return "colors"

    @property
    def complete(self) -> bool:
        """Whether this is a matrix without blanks, whose best coloring is `vertex_of`."""
        return isinstance(self.subject, DecompositionStep) and self.matrix.complete

    @property
    def distinct_graph(self) -> ConflictGraph:
        """The conflict graph in which equal columns are one vertex. Solvers work on this one."""
        return self.graph if isinstance(self.subject, Graph) else self.matrix.distinct_conflicts

    @property
    def vertex_of(self) -> Numbered:
        """Each column's vertex in `distinct_graph`."""
        if isinstance(self.subject, Graph):
            return Numbered(np.arange(self.size, dtype=np.int32), self.size)
        return self.matrix.equal_columns

    @property
    def representatives(self) -> Ints:
        """A column for each vertex of `distinct_graph`."""
        return first_of_each(self.vertex_of)

    def score(self, solution: Codes) -> int:
        colors, count = self.tidied(solution)
        if self.errors(colors):
            raise InvalidSolutionError("two vertices or columns that conflict share a color")
        return count

    def plain_bound(self) -> int:
        return len(self._plain_clique)

    def plain_proof(self) -> tuple[str, Json | None]:
        if not self.size:
            return super().plain_proof()
        clique = Witness("clique", self._plain_clique)
        return str(clique), clique.renamed(self.named).to_json()

    @cached_property
    def _plain_clique(self) -> Ints:
        """The ends of an edge, or else a vertex."""
        if isinstance(self.subject, Graph):
            ends = self.subject.edges[:1].ravel()
        else:
            rows, labels = self.matrix.rows, self.matrix.labels
            first = np.flatnonzero((rows[1:] == rows[:-1]) & (labels[1:] != labels[:-1]))[:1]
            ends = np.sort(self.matrix.columns[np.concatenate([first, first + 1])])
        return ends.astype(np.int64) if len(ends) else np.arange(min(self.size, 1))

    def witnessed_bound(self, witness: Mapping[str, Any]) -> int:
        found = Witness.from_json(witness).renamed(self.located)
        involved = found.involved()
        if isinstance(self.subject, Graph):
            graph = self.graph.induced(involved)
        else:
            part = self.matrix.select(involved)
            # Distinct columns without blanks all conflict, and may be too many for a graph.
            if part.complete and part.equal_columns.size >= found.bound:
                return found.bound
            graph = part.conflicts()
        found.renamed(involved.searchsorted).check(graph)
        return found.bound


class FewestErrors(ColoringProblem):
    """Use at most `colors` colors and get the fewest examples, or edges, wrong."""

    variant = "errors"

    def __init__(self, subject: Graph | DecompositionStep, colors: int) -> None:
        super().__init__(subject)
        self.colors = colors

    @property
    def title(self) -> str:
        return f"{super().title}, in {counted(self.colors, 'color')}"

    @property
    def objective(self) -> str:
        return "errors"

    def score(self, solution: Codes) -> int:
        colors, count = self.tidied(solution)
        if count > self.colors:
            raise InvalidSolutionError(f"{count} colors are more than the {self.colors} allowed")
        return self.errors(colors)

    def plain_bound(self) -> int:
        return 0
