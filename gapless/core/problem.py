"""What every problem offers to the solvers, the printer and `verify`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeAlias, TypeVar, cast

from gapless.core.plain import from_plain, to_plain

Solution = TypeVar("Solution")
Sense: TypeAlias = Literal["min", "max"]
Json: TypeAlias = dict[str, Any]

# The same counts summed in another order differ in their last bits.
TOLERANCE = 1e-9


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
        """The inverse of `describe`. A heuristic's mapping passes through here, too."""
        if "solution" not in described:
            return cast(Solution, described)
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
