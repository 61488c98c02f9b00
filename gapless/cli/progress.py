"""Progress on standard error, shown only once a run takes long enough to need it."""

import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gapless.core.budget import Budget
from gapless.core.stopwatch import COMPILING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.7
_REFRESH_SECONDS = 0.2
_COMPILING_NOTICE = "Compiling for this machine, once; the time limit waits."


def progress_bar(suffix: str) -> "Progress":
    """A bar that leaves no trace, and stays silent unless a person is watching."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn(suffix),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
        redirect_stdout=False,
    )


@contextmanager
def solver_progress(budget: Budget) -> Iterator[None]:
    done = threading.Event()

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        if not sys.stderr.isatty():  # Spares the import of a bar that nobody would see.
            while not COMPILING.running:
                if done.wait(_REFRESH_SECONDS):
                    return
            print(_COMPILING_NOTICE, file=sys.stderr)
            return
        total = budget.time_limit if math.isfinite(budget.time_limit) else None
        told = False
        with progress_bar("{task.completed:.0f} s" + (f" of {total:g}" if total else "")) as bar:
            task = bar.add_task("", total=total)
            while not done.is_set():
                if COMPILING.running and not told:
                    told = True
                    bar.console.out(_COMPILING_NOTICE)
                activity = "compiling" if COMPILING.running else budget.activity() or "reading"
                bar.update(task, description=activity, completed=budget.elapsed)
                done.wait(_REFRESH_SECONDS)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
