"""Standard output holds the result, and nothing else."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import click

from gapless.core.files import naming

_STDOUT, _STDERR = 1, 2


def divert_output() -> None:
    """Send to standard error all that child processes and libraries print from now on."""
    with suppress(OSError):
        os.dup2(_STDERR, _STDOUT)


@contextmanager
def output_diverted() -> Iterator[None]:
    kept = os.dup(_STDOUT)
    divert_output()
    try:
        yield
    finally:
        os.dup2(kept, _STDOUT)
        os.close(kept)


def print_result(text: str, stdout: TextIO) -> None:
    """If standard output is a file on a full disk, the result goes to standard error."""
    try:
        click.echo(text, file=stdout)
    except BrokenPipeError:
        raise  # The reader has seen enough.
    except OSError:
        with suppress(OSError):
            click.echo(text, file=sys.stderr)
        with naming("standard output"):
            raise
