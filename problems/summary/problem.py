"""The summary problem of Mampaey and Vreeken (2013), with the code of docs/summary.md."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from gapless.core.arrays import segment_sums
from gapless.core.data import Floats, Ints
from gapless.core.errors import InputError, InvalidSolutionError, counted, listed
from gapless.core.problem import Json, Problem
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.summary.findings import findings

# Disjoint sets of attribute numbers. An attribute that is in none stands alone.
Sets: TypeAlias = Sequence[Sequence[int]]

# Savings that agree to this many decimals tie, and the order of the attributes decides.
DIGITS = 6
# Beyond this, the rounding errors in a code length reach whole bits.
_MOST_CASES = 1e15
# In fewer rows, an attribute whose values all differ need not be an identifier.
_FEW_ROWS = 10


class Summary(Problem[Sets]):
    """Partition the attributes into sets that are coded apart, so as to save the most bits."""

    name = "summary"
    sense = "max"

    def __init__(self, data: Attributes, max_size: int | None = None) -> None:
        if max_size is not None and max_size < 1:
            raise InputError(f"--max-size must be at least 1, got {max_size}")
        # Every row has weight, so that a combination occurs if a row holds it.
        self.data = data if data.weights.all() else data.reweighted(data.weights)
        self.max_size = max_size
        # The n of the code: the number of rows, or the sum of their weights.
        self.cases = _checked_cases(data)
        self._saved: dict[tuple[int, ...], float] = {}

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def most(self) -> int:
        """The most attributes that a set can have."""
        return min(self.max_size or self.size, self.size)

    @property
    def title(self) -> str:
        shape = f"{counted(len(self.data.weights), 'row')} by {counted(self.size, 'attribute')}"
        return f"Summary of {shape}" + (f", in sets of up to {self.most}" if self.max_size else "")

    @property
    def objective(self) -> str:
        return "bits saved"

    @cached_property
    def notes(self) -> list[str]:
        rows, notes = len(self.data.weights), []
        if self.cases < rows / 2:
            notes.append(
                f"weights count cases, so these {rows:,} rows count as only {self.cases:.6g}; "
                "scale the weights to the size of the sample"
            )
        keys = [self.data.names[a] for a in np.flatnonzero(self.value_counts == rows)]
        if keys and rows >= _FEW_ROWS and self.cases < 2 * rows:
            notes.append(
                f"every row has its own value of {listed(keys, 4)}, so all else follows from "
                "it; leave identifiers out with --ignore"
            )
        return notes

    @cached_property
    def value_counts(self) -> Ints:
        """How many of each attribute's values occur."""
        data = self.data
        items = segment_sums((data.item_weights > 0).astype(np.int64), data.first_item)
        return items + (data.default_weights > 0)  # type: ignore[no-any-return]

    @cached_property
    def varying(self) -> Ints:
        """The attributes that are not constant. Only these can save anything."""
        return np.flatnonzero(self.value_counts > 1)

    @cached_property
    def value_bits(self) -> Floats:
        """What it takes to name one value of each attribute."""
        return np.log2(self.value_counts)

    @cached_property
    def count_bits(self) -> float:
        """What it takes to state how often one combination occurs."""
        return math.log2(self.cases) / 2

    @cached_property
    def alone(self) -> Floats:
        """Each attribute's cost in a set of its own."""
        data = self.data
        of_items = segment_sums(_precise_terms(data.item_weights, data.total), data.first_item)
        entropies = _precise_terms(data.default_weights, data.total) + of_items
        return self.code_length(entropies, self.value_counts, self.value_bits)  # type: ignore[no-any-return]

    def code_length(self, entropy: Any, combinations: Any, value_bits: Any) -> Any:
        """The cost of a set, or of an array of sets. `value_bits` is the sum over its members."""
        table = combinations * value_bits + (combinations - 1) * self.count_bits
        return self.cases * entropy + table

    def cost(self, attributes: Sequence[int]) -> float:
        """The bits that code one set, straight from the definition."""
        combinations = self.data.combinations(attributes)
        counts = np.zeros(combinations.max() + 1, dtype=np.int64)
        np.add.at(counts, combinations, self.data.weights)
        counts = counts[counts > 0]
        entropy = _precise_terms(counts, self.data.total).sum()
        value_bits = self.value_bits[list(attributes)].sum()
        return float(self.code_length(entropy, len(counts), value_bits))

    def saved(self, attributes: Iterable[int]) -> float:
        """The bits that one set saves against coding its attributes alone."""
        key = tuple(sorted(a for a in attributes if self.value_counts[a] > 1))
        if len(key) < 2:
            return 0.0
        if key not in self._saved:
            self._saved[key] = float(self.alone[list(key)].sum()) - self.cost(key)
        return self._saved[key]

    def score(self, solution: Sets) -> float:
        seen: set[int] = set()
        for members in solution:
            if not len(members):
                raise InvalidSolutionError("a set is empty")
            if self.max_size and len(members) > self.max_size:
                raise InvalidSolutionError(f"a set has more than {self.max_size} attributes")
            for attribute in members:
                if not (isinstance(attribute, Integral) and 0 <= attribute < self.size):
                    raise InvalidSolutionError(f"there is no attribute number {attribute!r}")
                if attribute in seen:
                    raise InvalidSolutionError(f"{self.data.names[attribute]!r} is there twice")
                seen.add(attribute)
        return math.fsum(map(self.saved, solution))

    def ranked(self, solution: Sets) -> list[list[int]]:
        """The whole partition, with the set that saves most first."""
        sets = [sorted(map(int, members)) for members in solution]
        placed = {attribute for members in sets for attribute in members}
        sets += [[attribute] for attribute in range(self.size) if attribute not in placed]
        return sorted(sets, key=lambda each: (-round(self.saved(each), DIGITS), each))

    def describe(self, solution: Sets) -> Json:
        names = self.data.names
        return {"sets": [[names[a] for a in members] for members in self.ranked(solution)]}

    def parse(self, described: Mapping[str, Any]) -> Sets:
        numbers = {name: number for number, name in enumerate(self.data.names)}
        sets = described["sets"]
        if isinstance(sets, str) or any(isinstance(members, str) for members in sets):
            raise InvalidSolutionError("each set must be a list of names")
        named = [name for members in sets for name in members]
        for name in (name for name in named if name not in numbers):
            raise InvalidSolutionError(f"there is no attribute {name!r}")
        if missing := numbers.keys() - named:
            raise InvalidSolutionError(f"{min(missing, key=numbers.__getitem__)!r} is in no set")
        return [[numbers[name] for name in members] for members in sets]

    def findings(self, solution: Sets) -> Json:
        return findings(self, solution)

    def plain_bound(self) -> float:
        """A set costs at least what its dearest member does, so at best only those are paid for."""
        descending = np.sort(self.alone)[::-1]
        free = np.arange(self.size) % self.most > 0
        return math.fsum(descending[free])


def _precise_terms(counts: Ints, total: int) -> Floats:
    """-p log2 p for p = count / total. It keeps its digits as p nears 1, since n multiplies it."""
    return counts / total * np.log1p((total - counts) / np.maximum(counts, 1)) / math.log(2)


def _checked_cases(data: Attributes) -> float:
    """With less than one case, log2 n would be negative. Shares sum to 1 only up to rounding."""
    if data.cases > _MOST_CASES or (data.unit != 1 and data.cases < 1.001):
        raise InputError(
            f"weights count cases, and must sum to more than 1 and at most {_MOST_CASES:g}; "
            f"these sum to {data.cases:.6g}, so scale them to the size of the sample"
        )
    return data.cases
