"""What passes between the coordinator and a worker."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gapless.core.problem import Json
from gapless.core.result import StopReason
from gapless.search.tasks import Open, Task

# The fact that holds the best solution known.
SOLUTION = "gapless.solution"


class Proof(NamedTuple):
    """A bound on the whole problem, as `Incumbent.prove` takes it."""

    bound: float
    proof: str
    witness: Json | None


@dataclass(eq=False)
class Order:
    """Tasks to work on for one turn, the first one first. The reply depends on nothing else.

    A best-first turn ends rather than take a task with a worse bound than `horizon`, as such a
    task is waiting elsewhere. `paused` is where the one task left off, in the executor's own form.
    """

    tasks: list[Task]
    effort: float
    cutoff: float | None
    bound: float | None
    version: int
    horizon: float | None = None
    paused: Any = None
    # Whether other orders may be under way, and could work out the same facts.
    is_parallel: bool = False
    pieces: int = 1
    advice: Any = None


@dataclass
class Reply:
    """`open` replaces the order's tasks. With `paused`, its first task can go on from there."""

    open: list[Open] = field(default_factory=list)
    paused: Any = None
    # The best new solution, and its value.
    best: tuple[Any, float] | None = None
    proofs: list[Proof] = field(default_factory=list)
    learned: dict[Hashable, Any] = field(default_factory=dict)
    tallied: dict[Hashable, float] = field(default_factory=dict)
    findings: list[Any] = field(default_factory=list)
    effort: float = 0
    # What the clocks of a race count beside the effort.
    surcharge: float = 0
    # How many tasks were finished, and how many of the order's own were reached.
    finished: int = 0
    reached: int = 0
    stopped: StopReason | None = None
