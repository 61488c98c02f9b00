"""Listings as Python iterators, in bounded memory."""

import math
import threading
import warnings
from collections.abc import Iterator
from queue import Empty, Queue
from typing import Any

from gapless.commands.entropy_base import ListingCommand
from gapless.commands.sets import Sets
from gapless.commands.surroundings import Surroundings
from gapless.commands.trees import Trees
from gapless.core.errors import InputError, SolverError
from gapless.core.problem import Json
from gapless.core.stopwatch import TICK_SECONDS
from gapless.problems.entropy.listing import Batch
from gapless.problems.entropy.problem import Enumeration


def iter_sets(data: Any, **options: Any) -> Iterator[Json]:
    """Yield what `gapless.sets` lists, one set at a time, without keeping them.

    There is no time limit unless one is given. A listing that a limit cuts short raises
    `TimeoutError` or `MemoryError` after its last pattern.

    >>> import gapless
    >>> sum(1 for _ in gapless.iter_sets([[1] * 10], threshold=0))
    1023
    """
    return _patterns(Sets, data, options)


def iter_trees(data: Any, **options: Any) -> Iterator[Json]:
    """Yield what `gapless.trees` lists, as `iter_sets` does for sets."""
    return _patterns(Trees, data, options)


def _patterns(kind: type[ListingCommand], data: Any, options: dict[str, Any]) -> Iterator[Json]:
    """Not a generator itself, so that bad input is refused at the call."""
    command = kind.from_options({"time_limit": math.inf, "heuristic": "none"} | options)
    if any(options.get(name) for name in ("count", "out", "dot", "plot")):
        raise InputError("an iterator cannot take count, out, dot or plot")
    if command.threshold is None:
        raise InputError(
            f"an iterator needs a threshold; gapless.{command.name()} without one suggests it"
        )
    if command.checkpoint is not None:
        raise InputError(
            "an iterator cannot take a checkpoint, which would not know what was read; "
            f"use gapless.{command.name()} with out="
        )
    problem = command.pose(data)
    assert isinstance(problem, Enumeration)
    return _received(command, problem)


def _received(command: ListingCommand, problem: Enumeration) -> Iterator[Json]:
    budget = command.budget()
    batches: Queue[Batch] = Queue(maxsize=1)
    errors: list[BaseException] = []

    def produce() -> None:
        try:
            surroundings = Surroundings(command, None, warnings.warn)
            with surroundings, budget, surroundings.serving(problem, budget):
                if not command.stream(problem, budget, batches.put).complete:
                    if not budget.stopped:
                        raise SolverError("the exact solver did not complete the listing")
                    error = MemoryError if budget.stopped == "memory" else TimeoutError
                    raise error(f"the {budget.stopped} limit cut the listing short")
        except BaseException as error:
            errors.append(error)

    producer = threading.Thread(target=produce, daemon=True)

    def arriving() -> Iterator[Batch]:
        while producer.is_alive() or not batches.empty():
            try:
                yield batches.get(timeout=TICK_SECONDS)
            except Empty:
                continue

    producer.start()
    try:
        for batch in arriving():
            yield from batch.descriptions(problem.kind, problem.data.names)
    finally:
        # A reader that leaves early must not strand the search at a full queue.
        budget.stop("interrupt")
        for _ in arriving():
            pass
    if errors:
        raise errors[0]
