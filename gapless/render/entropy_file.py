"""Streams patterns to a JSON Lines or CSV file.

A line is a row of tokens, each a short run of bytes: a name, some digits, or punctuation. NumPy
lays out the tokens of many lines at once, and a kernel copies their bytes.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import starts_of
from gapless.core.compiled import kernel
from gapless.core.data import Floats, Ints
from gapless.core.errors import OutputError
from gapless.core.files import written_whole
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.problem import Enumeration
from gapless.render.blocks import printable
from gapless.render.documents import csv_cell

FORMAT = 1
# Scores have 12 decimals, written in groups of three.
_GROUPS, _GROUP = 4, 1000

# Literal text, or one token for each line.
Piece: TypeAlias = str | Ints
Bytes: TypeAlias = NDArray[np.uint8]


class PatternFile:
    """Appears when its `with` block ends. A fault in writing sets `error`, and ends no run."""

    def __init__(self, path: Path, problem: Enumeration) -> None:
        self.error: OutputError | None = None
        self.count = 0
        self._lines = line_format(path, problem)
        with ExitStack() as cleanup:
            draft = cleanup.enter_context(written_whole(path))
            self._file = cleanup.enter_context(draft.open("wb"))
            self._file.write(self._lines.header().encode())
            self._cleanup = cleanup.pop_all()

    def __call__(self, batch: Batch) -> None:
        self.count += len(batch.scores)
        if self.error is None:
            try:
                self._file.writelines(chunk.data for chunk in self._lines.render(batch))
            except OSError as error:
                self.__exit__(type(error), error, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: Any) -> None:
        try:
            self._cleanup.__exit__(*fault)
        except OutputError as error:
            self.error = error


def line_format(path: Path, problem: Enumeration) -> "_LineFormat":
    return (_CsvLines if path.suffix.lower() == ".csv" else _JsonLines)(problem)


class _LineFormat(ABC):
    def __init__(self, problem: Enumeration) -> None:
        self.kind = problem.kind
        names = [self.spelled(name) for name in problem.data.names]
        self._digits = len(names)
        self._wholes = self._digits + _GROUP
        most_bits = int(problem.data.entropies.sum()) + 2
        texts = [*names, *(f"{n:03}" for n in range(_GROUP)), *(f"{n}." for n in range(most_bits))]
        self._tokens = [text.encode(errors="backslashreplace") for text in texts]
        self._literals: dict[str, int] = {}
        self._text, self._starts = np.empty(0, dtype=np.uint8), starts_of([])

    @abstractmethod
    def spelled(self, name: str) -> str:
        """An attribute's name, escaped."""

    def header(self) -> str:
        return ""

    @abstractmethod
    def line(
        self, nodes: list[Ints], edges: list[list[Piece]], score: list[Piece], saved: list[Piece]
    ) -> list[Piece]:
        """The layout of patterns of one size."""

    def render(self, batch: Batch) -> Iterator[Bytes]:
        for size, chosen in batch.by_size():
            alike = batch.take(chosen)
            nodes = alike.nodes.reshape(-1, size).astype(np.int64)
            edges: list[list[Piece]] = []
            if self.kind == "set":
                nodes.sort(axis=1)
            else:
                above = np.take_along_axis(nodes, alike.parents.reshape(-1, size)[:, 1:], axis=1)
                ends = (above.T, nodes.T[1:])[:: 1 if self.kind == "d-tree" else -1]
                edges = [list(edge) for edge in zip(*ends, strict=True)]
            numbers = self._number(alike.scores), self._number(alike.saved)
            yield self._bytes(self.line(list(nodes.T), edges, *numbers), len(nodes))

    def _number(self, values: Floats) -> list[Piece]:
        rest = np.rint(values * _GROUP**_GROUPS).astype(np.int64)
        groups: list[Piece] = []
        for _ in range(_GROUPS):
            rest, before = rest // _GROUP, rest
            groups.insert(0, self._digits + before - rest * _GROUP)
        return [self._wholes + rest, *groups]

    def _bytes(self, pieces: list[Piece], count: int) -> Bytes:
        tokens = np.empty((len(pieces), count), dtype=np.int64)
        for row, piece in zip(tokens, pieces, strict=True):
            if isinstance(piece, str) and piece not in self._literals:
                self._literals[piece] = len(self._tokens)
                self._tokens.append(piece.encode())
            row[:] = self._literals[piece] if isinstance(piece, str) else piece
        if len(self._starts) <= len(self._tokens):
            self._text = np.frombuffer(b"".join(self._tokens), dtype=np.uint8)
            self._starts = starts_of([len(token) for token in self._tokens])
        out = np.empty(np.diff(self._starts)[tokens].sum(), dtype=np.uint8)
        _copy_tokens(tokens, self._starts, self._text, out)
        return out


def _joined(separator: str, groups: Sequence[Sequence[Piece]]) -> list[Piece]:
    return [piece for group in groups for piece in (separator, *group)][1:]


class _JsonLines(_LineFormat):
    """Each line is a pattern as in a result, with the file's format number."""

    def spelled(self, name: str) -> str:
        return json.dumps(name, ensure_ascii=not name.isprintable())

    def line(
        self, nodes: list[Ints], edges: list[list[Piece]], score: list[Piece], saved: list[Piece]
    ) -> list[Piece]:
        pieces = [f'{{"format":{FORMAT},"attributes":[', *_joined(",", [[n] for n in nodes])]
        if self.kind != "set":
            pairs = _joined(",", [["[", tail, ",", head, "]"] for tail, head in edges])
            pieces += ['],"root":', nodes[0], ',"edges":[', *pairs]
        return [*pieces, '],"score":', *score, ',"saved":', *saved, "}\n"]


class _CsvLines(_LineFormat):
    """Lists are joined by semicolons, and a tree's root is its first attribute."""

    def spelled(self, name: str) -> str:
        escaped = printable(name.replace("\\", "\\\\").replace(";", "\\;").replace("->", "-\\>"))
        return str(csv_cell(escaped)).replace('"', '""')

    def header(self) -> str:
        return f"size,score,saved,attributes{'' if self.kind == 'set' else ',edges'},format\n"

    def line(
        self, nodes: list[Ints], edges: list[list[Piece]], score: list[Piece], saved: list[Piece]
    ) -> list[Piece]:
        pieces = [f"{len(nodes)},", *score, ",", *saved, ',"', *_joined(";", [[n] for n in nodes])]
        if self.kind != "set":
            pieces += ['","', *_joined(";", [[tail, "->", head] for tail, head in edges])]
        return [*pieces, f'",{FORMAT}\n']


@kernel
def _copy_tokens(tokens: Ints, starts: Ints, text: Bytes, out: Bytes) -> None:
    written = np.uint64(0)
    for line in range(tokens.shape[1]):
        for piece in range(tokens.shape[0]):
            token = tokens[piece, line]
            for place in range(starts[token], starts[token + 1]):
                out[written] = text[np.uint64(place)]
                written += np.uint64(1)
