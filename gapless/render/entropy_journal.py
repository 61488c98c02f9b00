"""A file of patterns that goes on from a checkpoint.

While a run lasts it is FILE.gapless-part, and only that is ever cut back. A file of the user's is
taken up again only if it is exactly as its last run left it.
"""

import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from gapless.core.budget import Budget
from gapless.core.errors import InputError, OutputError
from gapless.core.files import naming
from gapless.problems.entropy.listing import Batch, ResumableSink
from gapless.problems.entropy.problem import Enumeration
from gapless.render.entropy_file import line_format

_READ_BYTES = 1 << 20


class Mark(NamedTuple):
    length: int
    checksum: int
    patterns: int


class ResumableFile(ResumableSink):
    """Appears when its `with` block ends. A fault in writing sets `error`, and stops the run."""

    def __init__(self, path: Path, problem: Enumeration, budget: Budget) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"with --checkpoint, --out must be a regular file, unlike {path}")
        self.error: OutputError | None = None
        self._name, self._path, self._budget = path, path.resolve(), budget
        self._part = self._path.with_name(f"{self._path.name}.gapless-part")
        self._lines = line_format(path, problem)
        # The checksum covers the format, so that lines of two formats cannot mix.
        self._empty = self._mark = Mark(0, zlib.crc32(type(self._lines).__name__.encode()), 0)
        self._file: BinaryIO | None = None
        # A solver that is left behind may still write.
        self._lock, self._has_ended = threading.Lock(), False

    @property
    def count(self) -> int:
        return self._mark.patterns

    def __call__(self, batch: Batch) -> None:
        with self._writing():
            self._append((chunk.data for chunk in self._lines.render(batch)), len(batch.scores))

    def mark(self) -> Mark:
        with suppress(OutputError), self._writing():
            pass
        return self._mark

    def resume(self, mark: Mark, last_mark: Mark) -> None:
        with self._lock:
            if self._has_ended:
                raise InputError(f"the run ended before it could go on with {self._name}")
            try:
                self._take_up(mark, last_mark)
            except OSError as error:
                raise InputError(f"cannot go on with {self._name}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._lock:
            self._has_ended = True
        if self._file is not None:
            with suppress(OutputError), self._faults_noted():
                self._file.close()
                if error_type is None and self.error is None:
                    # A checkpoint that lagged behind would take the file for a changed one.
                    if self._budget.checkpoint:
                        self._budget.checkpoint.save()
                    self._part.replace(self._path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            if self.error or self._has_ended:
                raise self.error or OutputError()
            with self._faults_noted():
                if self._file is None:
                    self._file = self._part.open("wb")
                    self._append([self._lines.header().encode()], 0)
                yield

    @contextmanager
    def _faults_noted(self) -> Iterator[None]:
        try:
            with naming(self._name):
                yield
        except OutputError as error:
            self.error = self.error or error
            self._budget.stop("interrupt")
            raise

    def _append(self, chunks: Iterable[Any], patterns: int) -> None:
        assert self._file is not None
        length, checksum, before = self._mark
        for chunk in chunks:
            length, checksum = length + self._file.write(chunk), zlib.crc32(chunk, checksum)
        self._file.flush()
        self._mark = Mark(length, checksum, before + patterns)

    def _take_up(self, mark: Mark, last_mark: Mark) -> None:
        if not self._starts_with(self._part, mark):
            self._check_unchanged(last_mark)
            self._path.replace(self._part)
        self._file, self._mark = self._part.open("r+b"), mark
        self._file.truncate(self._file.seek(mark.length))

    def _starts_with(self, path: Path, mark: Mark) -> bool:
        if not path.is_file() or path.stat().st_size < mark.length:
            return False
        checksum = self._empty.checksum
        with path.open("rb") as file:
            for start in range(0, mark.length, _READ_BYTES):
                checksum = zlib.crc32(file.read(min(_READ_BYTES, mark.length - start)), checksum)
        return checksum == mark.checksum

    def _check_unchanged(self, mark: Mark) -> None:
        remedy = "put it back, or delete the checkpoint to start again"
        if not self._starts_with(self._path, mark):
            present = [each for each in (self._part, self._name) if each.exists()]
            fault = f"{present[0]} has changed" if present else f"{self._name} is missing"
            raise InputError(f"{fault}, so the checkpoint cannot go on with it; {remedy}")
        if self._path.stat().st_size > mark.length:
            raise InputError(
                f"{self._name} has grown since the checkpoint was written; "
                f"to go on and drop what was added, rename it to {self._part.name}"
            )
