"""Many patterns at once, in arrays."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, overload

import numpy as np

from gapless.core.arrays import gather_segments, starts_of
from gapless.core.data import Codes, Floats, Ints
from gapless.core.errors import counted
from gapless.core.problem import Json
from gapless.problems.entropy.patterns import Kind, Pattern, described


class Batch(NamedTuple):
    """Pattern i has `nodes[starts[i]:starts[i + 1]]`, and a tree the same slice of `parents`.

    `saved` is the sum of its nodes' own entropies minus its score.
    """

    starts: Ints
    nodes: Codes
    parents: Codes
    scores: Floats
    saved: Floats

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    def pattern(self, index: int) -> Pattern:
        span = slice(*self.starts[index : index + 2])
        return Pattern(tuple(self.nodes[span].tolist()), tuple(self.parents[span].tolist()))

    def take(self, chosen: Ints) -> "Batch":
        places, starts = gather_segments(self.starts, chosen)
        parents = self.parents[places] if len(self.parents) else self.parents
        return Batch(starts, self.nodes[places], parents, self.scores[chosen], self.saved[chosen])

    def by_size(self) -> Iterator[tuple[int, Ints]]:
        """Each size with its patterns' indices. Taken together, they reshape to a matrix."""
        sizes = self.sizes
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            yield size, np.flatnonzero(sizes == size)

    def descriptions(self, kind: Kind, names: Sequence[str]) -> Iterator[Json]:
        nodes, parents = tuple(self.nodes.tolist()), tuple(self.parents.tolist())
        columns = pairwise(self.starts.tolist()), self.scores.tolist(), self.saved.tolist()
        for (start, stop), score, saved in zip(*columns, strict=True):
            pattern = Pattern(nodes[start:stop], parents[start:stop])
            yield described(pattern, kind, names, score, saved)


def joined(batches: Sequence[Batch]) -> Batch:
    """One batch or more, end to end."""
    if len(batches) == 1:
        return batches[0]
    _, *columns = zip(*batches, strict=True)
    starts = starts_of(np.concatenate([batch.sizes for batch in batches]))
    return Batch(starts, *map(np.concatenate, columns))


def batch_of(patterns: Sequence[Pattern], scores: Sequence[float], entropies: Floats) -> Batch:
    """Pack one pattern or more, whose nodes have the given own entropies."""
    starts = starts_of([len(pattern.nodes) for pattern in patterns])
    nodes = np.fromiter(chain.from_iterable(pattern.nodes for pattern in patterns), np.int32)
    parents = np.fromiter(chain.from_iterable(pattern.parents for pattern in patterns), np.int32)
    return scored_batch(starts, nodes, parents, np.array(scores, dtype=np.float64), entropies)


def scored_batch(
    starts: Ints, nodes: Codes, parents: Codes, scores: Floats, entropies: Floats
) -> Batch:
    saved = np.add.reduceat(entropies[nodes], starts[:-1]) - scores
    return Batch(starts, nodes, parents, scores, np.maximum(saved, 0))


class ResumableSink(ABC):
    """A sink that a later run can go on with. Unless it is resumed, it starts empty."""

    @abstractmethod
    def __call__(self, batch: Batch) -> None:
        """Take a batch for good, or stop the run and raise `OutputError`."""

    @abstractmethod
    def mark(self) -> Any:
        """All that it holds now, as plain data."""

    @abstractmethod
    def resume(self, mark: Any, last_mark: Any) -> None:
        """Go back to `mark`, or raise `InputError` if it is not as its last run left it."""


class Patterns(Sequence[Json]):
    """A listing. It stores arrays, and describes a pattern only when asked for it."""

    def __init__(self, batches: Sequence[Batch], kind: Kind, names: Sequence[str]) -> None:
        self.batches, self.kind, self.names = batches, kind, names
        self._firsts = [0, *accumulate(len(batch.scores) for batch in batches)]

    @property
    def sizes(self) -> Ints:
        return np.concatenate([np.empty(0, np.int64), *(batch.sizes for batch in self.batches)])

    @property
    def scores(self) -> Floats:
        return np.concatenate([np.empty(0), *(batch.scores for batch in self.batches)])

    @property
    def saved(self) -> Floats:
        return np.concatenate([np.empty(0), *(batch.saved for batch in self.batches)])

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[Json]:
        for batch in self.batches:
            yield from batch.descriptions(self.kind, self.names)

    @overload
    def __getitem__(self, index: int) -> Json: ...
    @overload
    def __getitem__(self, index: slice) -> list[Json]: ...
    def __getitem__(self, index: int | slice) -> Json | list[Json]:
        position = range(len(self))[index]
        if isinstance(position, range):
            return [self[each] for each in position]
        number = bisect_right(self._firsts, position) - 1
        batch, place = self.batches[number], position - self._firsts[number]
        score, saved = float(batch.scores[place]), float(batch.saved[place])
        return described(batch.pattern(place), self.kind, self.names, score, saved)

    def __repr__(self) -> str:
        return f"<{counted(len(self), self.kind)}>"
