"""One side of a table: its categories, and the rules for grouping them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from gapless.core.data import MISSING, Bools, Ints, Label, Variable, find
from gapless.core.errors import InputError, InvalidSolutionError, counted, listed

MOST_NOMINAL = 5_000
MOST_ORDINAL = 20_000
MOST_FLOATING = 6


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What the user asks of one side. Categories are named by their labels.

    Each list in `together` shares one group; no two of a list in `apart` do. On an ordinal side
    the `floating` categories may join any group. None floats the missing category.
    """

    ordinal: bool = False
    fewest: int = 2
    most: int | None = None
    unmerged: bool = False
    together: Sequence[Sequence[Label]] = ()
    apart: Sequence[Sequence[Label]] = ()
    floating: Sequence[Label] | None = None


class Side:
    """The categories that have cases. `kept` indexes them in the variable's values.

    `is_ordinal` marks those that merge only with neighbors. `together` and `apart` hold pairs.
    """

    def __init__(self, kind: str, variable: Variable, has_cases: Bools, rules: Rules) -> None:
        self.kind = kind
        self.variable = variable
        self.kept = np.flatnonzero(has_cases)
        self.labels = [variable.values[index] for index in self.kept.tolist()]
        self.empty = [variable.values[index] for index in np.flatnonzero(~has_cases).tolist()]
        self.ordinal = rules.ordinal
        size = len(self.labels)
        if size < 2:
            raise InputError(f"the table has {counted(size, kind)} with cases; grouping needs two")
        if size > (limit := MOST_ORDINAL if rules.ordinal else MOST_NOMINAL):
            raise InputError(f"the table has {counted(size, kind)}; the limit is {limit:,}")
        self.fewest = max(rules.fewest, size if rules.unmerged else 2)
        self.most = min(size, rules.most or size)
        self.together = self._pairs(rules.together)
        self.apart = self._pairs(rules.apart)
        self.is_ordinal = np.full(size, rules.ordinal)
        if rules.ordinal and not rules.unmerged:
            self.is_ordinal[self._floating(rules.floating)] = False
        if len(self.floating) > MOST_FLOATING:
            raise InputError(f"at most {MOST_FLOATING} {kind}s may float")

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def floating(self) -> list[Label]:
        return [self.labels[i] for i in np.flatnonzero(~self.is_ordinal)] if self.ordinal else []

    def numbered(self, groups: Any) -> Ints:
        """Group numbers from 0, the ordinal categories first and then by first appearance."""
        given = np.asarray(groups)
        if given.shape != (len(self),) or given.dtype.kind not in "iub":
            raise InvalidSolutionError(f"each of the {counted(len(self), self.kind)} needs a group")
        order = dict.fromkeys(given[self.is_ordinal].tolist() + given.tolist())
        number = {group: index for index, group in enumerate(order)}
        return np.array([number[group] for group in given.tolist()], dtype=np.int64)

    def check(self, groups: Ints, ordinal_measure: bool) -> None:
        """Check `numbered` groups against the rules."""
        count = int(groups.max()) + 1
        if not self.fewest <= count <= self.most:
            raise InvalidSolutionError(
                f"there must be {self.fewest} to {self.most} {self.kind} groups, not {count}"
            )
        if self.ordinal:
            in_order = groups[self.is_ordinal]
            if (in_order[1:] < in_order[:-1]).any():
                raise InvalidSolutionError(f"only neighbors merge among ordinal {self.kind}s")
            if ordinal_measure and in_order.max(initial=-1) + 1 < count:
                raise InvalidSolutionError("a group of floating categories alone has no rank")
        for pairs, joined in ((self.together, True), (self.apart, False)):
            for first, second in pairs:
                if (groups[first] == groups[second]) != joined:
                    raise InvalidSolutionError(
                        f"{self.labels[first]!r} and {self.labels[second]!r} must stay "
                        f"{'together' if joined else 'apart'}"
                    )

    def describe(self, groups: Ints) -> list[list[Label]]:
        described: list[list[Label]] = [[] for _ in range(int(groups.max()) + 1)]
        for label, group in zip(self.labels, groups.tolist(), strict=True):
            described[group].append(label)
        return described

    def parse(self, described: Any) -> Ints:
        """Groups from lists of labels. Empty categories may stand anywhere, or nowhere."""
        if not _is_list(described) or not all(map(_is_list, described)):
            raise InvalidSolutionError(f"the {self.kind} groups must be lists of labels")
        index = {str(label): position for position, label in enumerate(self.labels)}
        empty = set(map(str, self.empty))
        groups = np.full(len(self), -1, dtype=np.int64)
        for number, group in enumerate(described):
            texts = [text for text in map(str, group) if text not in empty]
            if not texts:
                raise InvalidSolutionError(f"a {self.kind} group has no cases")
            for text in texts:
                if text not in index or groups[index[text]] >= 0:
                    raise InvalidSolutionError(f"the {self.kind} {text!r} is unknown or repeated")
                groups[index[text]] = number
        if lost := [self.labels[position] for position in np.flatnonzero(groups < 0)]:
            raise InvalidSolutionError(f"no {self.kind} group holds {listed(lost)}")
        return self.numbered(groups)

    def _indices(self, labels: Iterable[Label]) -> list[int]:
        """Where these labels stand among the kept ones. Rules do not bind empty categories."""
        found = [find(label, self.variable.values, self.kind) for label in labels]
        return np.flatnonzero(np.isin(self.kept, found)).tolist() if found else []

    def _pairs(self, lists: Sequence[Sequence[Label]]) -> list[tuple[int, int]]:
        return [pair for labels in lists for pair in combinations(self._indices(labels), 2)]

    def _floating(self, labels: Sequence[Label] | None) -> list[int]:
        if labels is not None:
            return self._indices(labels)
        texts = (str(label).casefold() for label in self.labels)
        return [index for index, text in enumerate(texts) if text in (MISSING, "?")]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)
