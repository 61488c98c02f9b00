"""The errors that Gapless raises on purpose."""

import errno
import traceback
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """The user's data or options are wrong. The message names the cause, in one line."""


class InvalidSolutionError(ValueError):
    """A solution breaks the problem's rules."""


class SolverError(RuntimeError):
    """A solver failed, or contradicted a checked solution."""


class WrongAnswerError(SolverError):
    """A heuristic returned something that is no solution."""


class WorkerLostError(Exception):
    """A cluster gave up on a task, because each worker that held it died."""


class OutputError(OSError):
    """A file could not be written. `result` holds the run's result, if there was one."""

    result: Any = None

    def __str__(self) -> str:
        full = self.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "make room, or choose another place" if full else "choose another place"
        return f"cannot write {self.filename}: {self.strerror}; {remedy}"


# How code fails on a solution of the wrong shape, which a solver or a file may hand it.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError)


def where_raised(error: BaseException) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    # Code that has travelled to a worker has lost its file's name.
    file = f"`{place.name}`" if place.filename.startswith("<") else Path(place.filename).name
    return f"{file}, line {place.lineno}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in '1 row' and '1,200 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
