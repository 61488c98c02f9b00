"""What is known about the colors that a graph needs, shared by the methods that narrow it.

The methods work on parts of the graph. A task names its part and its job there, and all that is
known of a part is kept as facts. There is one lower bound, as no part needs more colors than the
whole. It rises only by `Bracket.prove`, never because a method has run out of tasks.
"""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gapless.core.arrays import compacted
from gapless.core.data import Codes, Ints
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.graph import ConflictGraph
from gapless.problems.coloring.witness import Witness
from gapless.search.tasks import Expansion, Method, Open, Posed, Race, Search, Task
from gapless.search.turn import Cached, Turn

# Methods that need the adjacency matrix leave larger graphs alone.
MAX_DENSE_ORDER = 10_000
# The nanoseconds that a greedy pass over a graph takes for each neighbor.
_ARC_COST = 20
# Keeps methods that have run out of tasks from counting as a proof.
NEVER_DONE = Task(None, stuck=True)

# The way from the whole graph down to a part, such as (("core", 5), ("component", 0)).
Path: TypeAlias = tuple[tuple[str, int], ...]


class Job(Protocol):
    """A named tuple that says what is to be done on a part, and does it."""

    def expand(self, bracket: "Bracket") -> Expansion: ...


class Subgraph(Protocol):
    """A named tuple that says which vertices of its parent a part has."""

    @property
    def vertices(self) -> Ints: ...

    def lift(self, colors: Codes, parent: "Bracket") -> None:
        """Make what can be made of a better coloring of the part."""


class Node(NamedTuple):
    path: Path
    job: Job


class Colorer(Search[Posed]):
    """Does `job` on a graph. A subclass says what colorings and bounds mean for its problem."""

    node_effort = 30_000
    pauses = True
    # Most graphs fall to one of the methods within its first millisecond.
    first_effort = 600_000

    def __init__(self, problem: Posed, job: Job) -> None:
        super().__init__(problem)
        self.job = job

    @property
    @abstractmethod
    def graph(self) -> ConflictGraph: ...

    @abstractmethod
    def lower(self, turn: Turn) -> int:
        """A number of colors that it is no use to go below."""

    @abstractmethod
    def offer(self, colors: Codes, turn: Turn) -> None: ...

    @abstractmethod
    def prove(self, bound: int, reason: str | Witness, turn: Turn) -> None: ...

    @abstractmethod
    def colors(self, turn: Turn) -> Codes:
        """A coloring that comes from outside the search."""

    @abstractmethod
    def upper(self, turn: Turn) -> int:
        """The number of `colors`."""

    def roots(self) -> Iterable[Open]:
        return [Task(Node((), self.job)), NEVER_DONE]

    def expand(self, node: Node, turn: Turn) -> Expansion:
        bracket = Bracket(self, turn, node.path)
        return () if bracket.closed else node.job.expand(bracket)

    def merged(self, key: Any, old: Any, new: Any) -> Any:
        if key[0] == "coloring":
            return new if new.size < old.size else old
        if key[0] in ("clique", "independent set"):
            return new if len(new) > len(old) else old
        return new


class Bracket:
    """A part as one turn sees it: its best coloring, and the lower bound."""

    def __init__(self, colorer: Colorer[Any], turn: Turn, path: Path) -> None:
        self.colorer, self.turn, self.path = colorer, turn, path
        self.parent = Bracket(colorer, turn, path[:-1]) if path else None

    def known(self, name: str, default: Any = None) -> Any:
        return self.turn.known.get((name, self.path), default)

    def learn(self, name: str, value: Any) -> None:
        self.turn.learn((name, self.path), value)

    def tally(self, name: str, amount: int) -> int:
        """Add to a sum over all tasks, and return it."""
        self.turn.tally((name, self.path), amount)
        return int(self.known(name))

    def table(self, name: str, build: Callable[[], Cached], key: Hashable = None) -> Cached:
        """Parts that lie within each other are in use together, so each kind has its own place."""
        kinds = " ".join(kind for kind, _ in self.path)
        return self.turn.shared(f"{name} of {kinds}", (self.path, key), build)

    def task(self, job: Job) -> Task:
        return Task(Node(self.path, job))

    def part(self, kind: str, number: int, subgraph: Subgraph | None = None) -> "Bracket":
        """A part of this part, which `subgraph` defines. A path must always mean one subgraph."""
        part = Bracket(self.colorer, self.turn, (*self.path, (kind, number)))
        if subgraph is not None:
            part.learn("subgraph", subgraph)
            part.offer(self.colors[subgraph.vertices])
        return part

    @cached_property
    def subgraph(self) -> Subgraph:
        subgraph: Subgraph = self.known("subgraph")
        return subgraph

    @cached_property
    def graph(self) -> ConflictGraph:
        if (parent := self.parent) is None:
            return self.colorer.graph
        return self.table("graph", lambda: parent.graph.induced(self.subgraph.vertices))

    @property
    def pass_cost(self) -> int:
        return _ARC_COST * len(self.graph.neighbors)

    @property
    def lower(self) -> int:
        return self.colorer.lower(self.turn)

    @property
    def upper(self) -> int:
        own, inherited = self.known("coloring"), self._inherited_upper
        return inherited if own is None else min(int(own.size), inherited)

    @property
    def _inherited_upper(self) -> int:
        return self.parent.upper if self.parent else self.colorer.upper(self.turn)

    @property
    def colors(self) -> Codes:
        """A coloring with colors below `upper`."""
        own = self.known("coloring")
        if own is not None and own.size <= self._inherited_upper:
            return np.asarray(own.codes)
        if self.parent:
            return self.parent.colors[self.subgraph.vertices]
        return self.colorer.colors(self.turn)

    @property
    def closed(self) -> bool:
        return self.upper <= self.lower

    @property
    def clique(self) -> Ints:
        """The largest clique known."""
        if self.known("clique") is None:
            self.learn("clique", greedy_clique(self.graph))
        return np.asarray(self.known("clique"))

    def offer(self, colors: Codes) -> None:
        coloring, own = compacted(colors), self.known("coloring")
        if own is not None and coloring.size >= own.size:
            return
        self.learn("coloring", coloring)
        if self.parent:
            self.subgraph.lift(coloring.codes, self.parent)
        elif coloring.size < self._inherited_upper:
            self.colorer.offer(coloring.codes, self.turn)

    def prove(self, bound: int, reason: str | Witness) -> None:
        if bound <= self.lower:
            return
        if self.parent is None:
            self.colorer.prove(bound, reason, self.turn)
        elif isinstance(reason, str):
            self.parent.prove(bound, reason)
        else:
            self.parent.prove(bound, reason.renamed(self.subgraph.vertices.take))

    def prove_by(self, witness: Witness) -> None:
        self.prove(witness.bound, witness)

    def is_settled(self, k: int) -> bool:
        """Whether it is known if k colors are enough."""
        return not self.lower <= k < self.upper

    def stage(self, tasks: Sequence[Task], then: Job) -> Open:
        """Do the tasks, and all that they lead to, before `then`."""
        return Race([Method(tasks)], [self.task(then)]) if tasks else self.task(then)


class Refuted(NamedTuple):
    """Follows a complete search for a coloring with k colors, and goes on with `sequel`."""

    k: int
    proof: str
    sequel: Job

    def expand(self, bracket: Bracket) -> Expansion:
        # The search's tasks also end early, once k is settled either way.
        if not bracket.is_settled(self.k):
            bracket.prove(self.k + 1, self.proof)
        yield bracket.task(self.sequel)
