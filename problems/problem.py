"""What every problem offers to the solvers, the printer and `verify`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, Literal, TypeAlias, TypeVar

Solution = TypeVar("Solution")
Sense: TypeAlias = Literal["min", "max"]
Json: TypeAlias = dict[str, Any]

# The same counts summed in another order differ in their last bits.
TOLERANCE = 1e-9


class Problem(ABC, Generic[Solution]):
    """An instance with its objective and constraints. It scores every solution itself."""

    # The package that holds its solvers and its view, and the key of their `SOLVERS` tables.
    name: ClassVar[str]
    variant: ClassVar[str]
    # An enumeration is solved only once its listing is complete.
    enumerates: ClassVar[bool] = False

    sense: Sense
    notes: list[str]

    @property
    @abstractmethod
    def title(self) -> str:
        """What is asked, in one line: 'Grouping of a 9x9 table'."""

    @property
    @abstractmethod
    def objective(self) -> str:
        """What the value means, in a word or two: 'colors'."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The instance's size, against which studies plot the gap."""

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

    @abstractmethod
    def describe(self, solution: Solution) -> Json:
        """The solution in the user's labels, ready for JSON."""

    @abstractmethod
    def parse(self, described: Mapping[str, Any]) -> Solution:
        """The inverse of `describe`."""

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
