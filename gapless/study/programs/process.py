"""Runs a program within a budget, and hands over the lines that it prints as they come."""

import os
import select
import subprocess
import time
import tty
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, cast

from gapless.core.budget import Budget
from gapless.core.errors import SolverError, WrongAnswerError
from gapless.core.stopwatch import TICK_SECONDS
from gapless.study.clock import off_the_clock
from gapless.study.process_tree import ProcessTree

# A stopped solver has 0.6 s to return. A program that was told its limit may use the first part of
# that to end by itself, every program the second to answer SIGTERM, and the third is for checking.
_OVERTIME_SECONDS = 0.15
_LAST_WORDS_SECONDS = 0.2
_CHECKING_SECONDS = 0.1
_CHUNK_BYTES = 2**16
_LONGEST_LINE_BYTES = 64 * 2**20
_KEPT_ERROR_BYTES = 2000
# Some programs color what they print to a terminal.
_PLAIN_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1"}


class ProgramProcess:
    """A started program. `cleanup` ends it, with all the processes that it has started.

    It prints to a pseudo-terminal, to which C's and Python's libraries write each line at once.
    To a pipe they would write late, and at a stop not at all.
    """

    def __init__(
        self, line: Sequence[str], folder: Path, stdin: Path | None, cleanup: ExitStack
    ) -> None:
        self._output, terminal = os.openpty()
        cleanup.callback(os.close, self._output)
        try:
            tty.setraw(terminal)
            with Path(stdin or os.devnull).open("rb") as source:
                self._process = subprocess.Popen(
                    line,
                    stdin=source,
                    stdout=terminal,
                    stderr=subprocess.PIPE,
                    cwd=folder,
                    env=os.environ | _PLAIN_TERMINAL,
                    process_group=0,
                )
        except OSError as error:
            raise SolverError(
                f"it cannot be started ({error.strerror}); a script needs a first line such as "
                "#!/bin/sh, with a Unix line ending, and a binary must be built for this machine"
            ) from None
        finally:
            os.close(terminal)
        self._tree = ProcessTree(self._process.pid)
        self._errors = cast(IO[bytes], self._process.stderr)
        self._open = [self._output, self._errors.fileno()]
        self._unfinished = bytearray()
        self._error_tail = b""
        self.was_stopped = False
        self.last_line = ""
        cleanup.enter_context(self._process)
        cleanup.callback(self._end)

    @property
    def status(self) -> int:
        """The exit status, once `lines` has ended. A negative one is a signal."""
        return self._process.returncode

    @property
    def last_error(self) -> str:
        """The last line of its standard error."""
        lines = self._error_tail.decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else ""

    def lines(self, prefixes: tuple[str, ...], budget: Budget, knows_limit: bool) -> Iterator[str]:
        """Each line that has one of the prefixes, until the program ends or is stopped.

        After a stop there may be no time for all that are left, so the latest come first.
        """
        waiting: deque[str] = deque()

        def receive(lines: Iterable[str]) -> None:
            for line in filter(None, map(str.strip, lines)):
                self.last_line = line
                if line.startswith(prefixes):
                    waiting.append(line)

        while self._tree.leader_runs and not budget.expired():
            receive(self._read(TICK_SECONDS))
            while waiting and not budget.expired():
                yield waiting.popleft()
            if self._tree.memory_used() > budget.free_memory():
                budget.stop("memory")
        if knows_limit and budget.stopped == "time":
            receive(self._until_silent(_OVERTIME_SECONDS))
        # The last line of a program that is stopped while it can print may be cut short.
        is_cut_short = bool(self._open) and self._tree.leader_runs
        if self._tree.leader_runs:
            self.was_stopped = True
            self._tree.terminate()
            receive(self._until_silent(_LAST_WORDS_SECONDS))
        self._end()
        receive(self._until_silent(_CHECKING_SECONDS))
        if not is_cut_short:
            receive([self._unfinished.decode(errors="replace")])
        while waiting and not budget.expired():
            yield waiting.popleft()
        deadline = time.monotonic() + _CHECKING_SECONDS
        while waiting and time.monotonic() < deadline:
            yield waiting.pop()

    def _until_silent(self, seconds: float) -> Iterator[str]:
        """The lines until nothing can print any more, or the time is up."""
        deadline = time.monotonic() + seconds
        while self._open and (left := deadline - time.monotonic()) > 0:
            yield from self._read(left)

    def _read(self, seconds: float) -> Iterator[str]:
        # With both streams closed, the program is most likely about to end.
        for stream in select.select(self._open, [], [], seconds if self._open else 0.001)[0]:
            chunk = b""
            with suppress(OSError):  # This is how a terminal says that its other end is closed.
                chunk = os.read(stream, _CHUNK_BYTES)
            if not chunk:
                self._open.remove(stream)
            elif stream != self._output:
                self._error_tail = (self._error_tail + chunk)[-_KEPT_ERROR_BYTES:]
            else:
                yield from self._finished_lines(chunk)

    def _finished_lines(self, chunk: bytes) -> list[str]:
        self._unfinished += chunk
        if len(self._unfinished) > _LONGEST_LINE_BYTES:
            raise WrongAnswerError(f"it printed a line of over {_LONGEST_LINE_BYTES >> 20} MB")
        if b"\n" not in chunk:
            return []
        finished, _, self._unfinished = self._unfinished.rpartition(b"\n")
        return finished.decode(errors="replace").split("\n")

    def _end(self) -> None:
        if self._process.returncode is None:
            with off_the_clock():
                self._tree.kill()
                self._process.wait()
