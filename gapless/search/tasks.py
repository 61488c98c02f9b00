"""What a search is made of. All of it is plain data, so it can travel and be stored.

Effort is an estimate in nanoseconds. It is made from counted steps, never from the clock, so that a
run repeats.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from gapless.core.problem import Problem

if TYPE_CHECKING:
    from gapless.search.turn import Turn

Posed = TypeVar("Posed", bound=Problem[Any])

MILLISECOND = 1_000_000
# A number, or None for none of its own. Once a task is open, it has a number.
Bound: TypeAlias = Any


class Task(NamedTuple):
    """A part of the solutions, none of which beats `bound`. It inherits its parent's bound.

    `node` says which part: numbers, text, arrays, and containers or named tuples of those. A task
    that is `stuck` is never expanded, and keeps its part open. One that `needs` a costly fact
    waits while another turn is working that out: see `Turn.holds`.
    """

    node: Any
    bound: Bound = None
    stuck: bool = False
    needs: Hashable = None


class Method(NamedTuple):
    """One way to go about a race. Its clock starts at `delay`, and runs slower by its `share`.

    One that `proves` wins the race once it has no task left. Any other, such as a local search,
    then merely drops out.
    """

    tasks: Sequence["Task | Race"]
    share: float = 1.0
    delay: float = 0.0
    proves: bool = True


class Race(NamedTuple):
    """Methods that each cover the same solutions. The one whose clock is behind goes next.

    The tasks in `then` wait until a method has won. They cover whatever the methods leave out, so
    a race of one method is a stage with a sequel.
    """

    methods: Sequence[Method]
    then: Sequence[Task] = ()
    bound: Bound = None


Open: TypeAlias = Task | Race
# What `expand` yields: what it leaves open, and amounts of effort at which it may be paused.
Expansion: TypeAlias = Iterable[Open | float]


class Search(ABC, Generic[Posed]):
    """A branch and bound, which `run_search` runs on any number of workers.

    Each worker has a copy of this object, or shares it. So its attributes follow from the problem
    and the solver's parameters alone, and `expand` changes none of them.
    """

    # The weakest bound goes first, which raises the run's bound but keeps many tasks open.
    # Otherwise the newest task does.
    best_first: ClassVar[bool] = False
    # Whether nearly all the time is spent in compiled code. Then threads serve as workers, and
    # otherwise processes do.
    frees_gil: ClassVar[bool] = False
    # Whether `expand` yields its effort, to be paused. Otherwise a number is a mistake for a task.
    pauses: ClassVar[bool] = False
    # The effort of each call of `expand`, beside any that it spends itself.
    node_effort: ClassVar[int] = 50_000
    # The effort of the first turn, within which an easy instance ends. Later turns grow longer.
    first_effort: ClassVar[int] = 10 * MILLISECOND
    # For a search whose hand-backs cost next to nothing: threads start after a turn this short.
    thread_warm_up: ClassVar[int | None] = None

    def __init__(self, problem: Posed) -> None:
        self.problem = problem

    @abstractmethod
    def roots(self) -> Iterable[Open]:
        """Tasks that together cover every solution."""

    @abstractmethod
    def expand(self, node: Any, turn: "Turn") -> Expansion:
        """Offer a node's solutions to `turn`, and yield tasks for all that is left of it.

        The tasks come most promising first. What cannot beat `turn.cutoff` needs none.

        A method that cannot hand back its state, such as a SAT solver, yields its effort now and
        then, if the search `pauses`. It may be paused there, and goes on at the same worker. If
        that is lost, or the run goes on from a checkpoint, it begins again.
        """

    def proof(self, known: Mapping[Hashable, Any]) -> str:
        """What the open tasks' bound rests on."""
        return "branch and bound"

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        """Which value of a fact to keep, when it is learned again."""
        return new
