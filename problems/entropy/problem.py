"""The low-entropy problems: list the sets, list the trees, or find the lowest of one size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from gapless.core.errors import InputError, InvalidSolutionError, counted
from gapless.core.problem import TOLERANCE, Json, Problem, Sense
from gapless.problems.entropy import patterns
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.listing import Batch, batch_of
from gapless.problems.entropy.patterns import Kind, Pattern

Border: TypeAlias = Literal["maximal", "minimal-high"]

MAX_TREE_ATTRIBUTES = 10_000
_KIND_NAMES = {"set": "set", "d-tree": "D-tree", "u-tree": "U-tree"}


def check_tree_attributes(count: int) -> None:
    """The exact solvers for trees score every pair of attributes."""
    if count > MAX_TREE_ATTRIBUTES:
        raise InputError(
            f"{count:,} attributes could be in a tree, where the limit is "
            f"{MAX_TREE_ATTRIBUTES:,}; try --min-frequency"
        )


@dataclass(eq=False, kw_only=True)
class EntropyProblem(Problem[Pattern]):
    """Solutions are `Pattern`s of one kind over `data`."""

    name = "entropy"

    data: Attributes
    kind: Kind = "set"
    notes: list[str] = field(default_factory=list, compare=False)
    _entropies: dict[frozenset[int], float] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def noun(self) -> str:
        return _KIND_NAMES[self.kind]

    @property
    def shape(self) -> str:
        return f"{counted(len(self.data.weights), 'row')} by {counted(self.size, 'attribute')}"

    def entropy(self, attributes: Sequence[int]) -> float:
        """The joint entropy of some attributes, in bits."""
        key = frozenset(attributes)
        if key not in self._entropies:
            self._entropies[key] = self.data.entropy(sorted(key))
        return self._entropies[key]

    def bits(self, pattern: Pattern) -> float:
        """Check a pattern's form, and return its score."""
        patterns.check(pattern, self.kind, self.size)
        return patterns.score_of(pattern, self.kind, self.entropy)

    def describe(self, solution: Pattern) -> Json:
        bits = self.bits(solution)
        saved = max(0.0, float(self.data.entropies[list(solution.nodes)].sum()) - bits)
        return patterns.described(solution, self.kind, self.data.names, bits, saved)

    def parse(self, described: Mapping[str, Any]) -> Pattern:
        pattern = patterns.parsed(described, self.kind, self.data.names)
        truth = self.describe(pattern)
        for key in ("score", "saved"):
            stated = described.get(key, truth[key])
            if not (isinstance(stated, Real) and abs(stated - truth[key]) <= TOLERANCE):
                raise InvalidSolutionError(f"the pattern's {key} is {truth[key]}, not {stated}")
        return pattern


@dataclass(eq=False, kw_only=True)
class Enumeration(EntropyProblem):
    """List every pattern within a threshold. The value is the size of the largest.

    Patterns go to the `sink` if there is one, and otherwise stay in memory if `keep_patterns`.
    `survey` says how the threshold was chosen, if the user gave none. It may have counted in
    `unfiltered`, the data before rare attributes were left out.
    """

    enumerates = True

    sense: Sense = "max"
    threshold: float
    max_size: int | None = None
    count_only: bool = False
    border: Border | None = None
    keep_patterns: bool = True
    sink: Callable[[Batch], object] | None = field(default=None, compare=False)
    survey: Json | None = field(default=None, compare=False)
    unfiltered: Attributes | None = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> Json:
        """A copy has no sink, which may be an open file, and no data that solvers do not use."""
        return vars(self) | {"sink": None, "unfiltered": None}

    def stream(self, found: Sequence[Pattern]) -> None:
        """Score patterns and hand them to the sink, if there is one."""
        if self.sink is not None and found:
            self.sink(batch_of(found, [self.bits(each) for each in found], self.data.entropies))

    @property
    def limit(self) -> float:
        return self.threshold + TOLERANCE

    @property
    def low_attributes(self) -> int:
        return int((self.data.entropies <= self.limit).sum())

    @property
    def most(self) -> int:
        """The most attributes that a pattern can have."""
        return min(self.low_attributes, self.max_size or self.low_attributes)

    @property
    def listed(self) -> str:
        """What the listing holds, in the singular."""
        border = {"maximal": "maximal low", "minimal-high": "minimal high", None: "low"}
        return f"{border[self.border]} {self.noun}"

    @property
    def title(self) -> str:
        return f"Largest {self.noun} within {self.threshold:g} bits, in {self.shape}"

    @property
    def objective(self) -> str:
        return "attributes"

    def score(self, solution: Pattern) -> int:
        bits, size = self.bits(solution), len(solution.nodes)
        # A solver that sums in another order may land on the other side of the limit.
        if bits > self.limit + min(size * patterns.TIE, TOLERANCE / 10):
            raise InvalidSolutionError(f"the pattern scores {bits} bits, above the threshold")
        if size > (self.max_size or size):
            raise InvalidSolutionError(f"the pattern has more than {self.max_size} attributes")
        return size

    def plain_bound(self) -> int:
        return self.most


class LowSets(Enumeration):
    variant = "sets"


class LowTrees(Enumeration):
    variant = "trees"


@dataclass(eq=False, kw_only=True)
class LowestPatterns(EntropyProblem):
    """Find the `top` patterns of `length` attributes that score least, or with 'max', most."""

    variant = "lowest"

    sense: Sense = "min"
    length: int
    top: int = 1

    @property
    def ranks(self) -> int:
        return self.top

    @property
    def sign(self) -> int:
        """The factor that makes a better score a lower one."""
        return 1 if self.sense == "min" else -1

    @property
    def title(self) -> str:
        which = "Lowest" if self.sense == "min" else "Most informative"
        return f"{which} {self.noun} of size {self.length}, in {self.shape}"

    @property
    def objective(self) -> str:
        return "bits"

    def score(self, solution: Pattern) -> float:
        bits = self.bits(solution)
        if len(solution.nodes) != self.length:
            raise InvalidSolutionError(f"the pattern must have {counted(self.length, 'attribute')}")
        return bits

    def plain_bound(self) -> float:
        """A pattern scores at least as much as any of its nodes, and at most as much as all."""
        ascending = np.sort(self.data.entropies)
        if self.sense == "min":
            return float(ascending[self.length - 1])
        return float(ascending[-self.length :].sum())
