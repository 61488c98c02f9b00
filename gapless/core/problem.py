"""What every problem offers to the solvers, the printer and `verify`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar, cast

from gapless.core.errors import MALFORMED, SolverError
from gapless.core.plain import from_plain, to_plain

Solution = TypeVar("Solution")
Sense: TypeAlias = Literal["min", "max"]
Json: TypeAlias = dict[str, Any]

# The same counts summed in another order differ in their last bits.
TOLERANCE = 1e-9
# The same holds for large sums of fractions, such as prices, in proportion.
_RELATIVE_TOLERANCE = 1e-12


def tolerance(first: float, second: float) -> float:
    """How far apart two values may be and count as equal. Whole numbers are exact."""
    size = max(abs(first), abs(second))
    if size < TOLERANCE / _RELATIVE_TOLERANCE or size == math.inf or first % 1 == second % 1 == 0:
        return TOLERANCE
    return _RELATIVE_TOLERANCE * size


def as_number(value: Any, source: str) -> float:
    """A score or a bound as Python's int or float. NumPy's integers would wrap around."""
    if type(value) not in (int, float):
        value = value.item() if hasattr(value, "dtype") and not value.ndim else value
        if not isinstance(value, Real | Decimal):
            raise SolverError(f"{source} must be a number, not {value!r}")
        value = int(value) if isinstance(value, Integral) else float(value)
    if value != value:
        raise SolverError(f"{source} is not a number")
    return cast(float, value)


# Unlike a property, a cached one lets a subclass simply assign the attribute.
if TYPE_CHECKING:
    default = property
else:
    default = cached_property


class Problem(ABC, Generic[Solution]):
    """An instance with its objective and constraints. It scores every solution itself.

    `sense` and `score` are required, and all else has a default.
    """

    # Solvers are registered for a name, or for a variant of it. Views go by the name alone.
    name: ClassVar[str] = ""
    variant: ClassVar[str] = ""
    # An enumeration is solved only once its listing is complete.
    enumerates: ClassVar[bool] = False

    sense: Sense

    @classmethod
    def key(cls) -> str:
        """Where its solvers stand in the registry, such as 'grouping/table' or 'maxcut'."""
        return "/".join(filter(None, (cls.name or cls.__name__.lower(), cls.variant)))

    @cached_property
    def notes(self) -> list[str]:
        """What was left out of the input, or reinterpreted."""
        return []

    @default
    def title(self) -> str:
        """What is asked, in one line: 'Grouping of a 9x9 table'."""
        return type(self).__name__

    @default
    def objective(self) -> str:
        """What the value means, in a word or two: 'colors'."""
        return "value"

    @default
    def size(self) -> int:
        """The instance's size, against which studies plot the gap."""
        return 0

    @property
    def provable(self) -> bool:
        """Whether the problem has an optimum that a solver could prove."""
        return True

    @property
    def ranks(self) -> int:
        """How many of the best solutions are wanted."""
        return 1

    @abstractmethod
    def score(self, solution: Solution) -> float:
        """Check a solution and return its value, or raise `InvalidSolutionError`."""

    def describe(self, solution: Solution) -> Json:
        """The solution in the user's labels, ready for JSON."""
        plain, types = to_plain(solution)
        return {"solution": plain} | ({"types": types} if types else {})

    def parse(self, described: Mapping[str, Any]) -> Solution:
        """The inverse of `describe`."""
        return cast(Solution, from_plain(described["solution"], described.get("types")))

    def plain_bound(self) -> float | None:
        """A valid bound that takes no search."""
        return None

    def plain_proof(self) -> tuple[str, Json | None]:
        """What proves the plain bound, and its witness if it has one."""
        return "the objective's range", None

    def witnessed_bound(self, witness: Mapping[str, Any]) -> float | None:
        """Check a witness, such as a clique, and return the bound that it proves.

        None means that it takes a solver to check. A false one raises `InvalidSolutionError`.
        """
        return None


def value_of(problem: Problem[Solution], solution: Solution) -> float:
    """A solution's score, as a finite int or float."""
    value = as_number(problem.score(solution), "what `score` returns")
    if abs(value) == math.inf:
        raise SolverError(f"a solution scores {value}")
    return value


def solution_in(problem: Problem[Solution], found: Any) -> Any:
    """What a solver hands in. A mapping is a description, unless it is itself a solution."""
    if not isinstance(found, Mapping):
        return found
    try:
        return problem.parse(found)
    except MALFORMED:
        if type(problem).parse is not Problem.parse:
            with suppress(*MALFORMED):
                problem.score(cast(Solution, found))
                return found
            raise
        return found
