"""The process in which runs happen, so that one that crashes or hangs takes no other with it.

It reads pickled jobs from standard input, and answers each with a `Reply` on standard output.
"""

import errno
import importlib
import json
import os
import pickle
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from gapless import registry
from gapless.commands.base import Command
from gapless.core import compiled  # noqa: F401 (importing numba must not cost a run its time)
from gapless.core.errors import InputError, SolverError, WrongAnswerError
from gapless.core.problem import Json
from gapless.core.stopwatch import LOADING
from gapless.core.supervise import solver_left_running
from gapless.instances.text import decode
from gapless.study.clock import off_the_clock
from gapless.study.data_files import DataFileWatch
from gapless.study.environment import environment
from gapless.study.messages import LIMITS, STILL_PREPARING, STOP_SIGNALS, Job, Reply
from gapless.study.plugins import place_code, unpack_module, unpack_solver
from gapless.study.process_tree import ProcessTree
from gapless.study.resuming import prove

_PULSE_SECONDS = 0.5


def carry_out(job: Job, scratch: Path, watch: DataFileWatch) -> Reply:
    """An OSError from here is a fault of the machine, such as a full disk, and not of the run."""
    homes = [place_code(plugin, scratch) for plugin in job.plugins]
    source = job.source.unpack(scratch)
    if source:
        _load_readers()
    folder = place_code(job.solver, scratch)
    with watch.during_run(job.solver) as data_files:
        try:
            for plugin, home in zip(job.plugins, homes, strict=True):
                unpack_module(plugin, home)
            reply = _solve(job, source or pickle.loads(job.source.generated), folder)
        except (Exception, SystemExit) as error:
            reply = _failure(error, job, folder)
    reply.data_files = data_files
    # A solver that is still running, or memory that was not handed back, would weigh on the next
    # run.
    stopped = reply.result and reply.result["stopped"]
    reply.spent = solver_left_running() or "memory" in (reply.outcome, stopped)
    return reply


@cache
def _load_readers() -> None:
    """Reading counts toward a run's limit, of which a worker's first would otherwise lose 0.1 s."""
    with off_the_clock():
        importlib.import_module("gapless.instances.load")
        decode(b"The detector of encodings loads its tables on first use.", None, [])


def _solve(job: Job, source: Any, folder: Path) -> Reply:
    kind = registry.commands[job.command]
    solvers: Json = {"heuristic": "none", "exact": "none"}
    if job.solver.program:
        solvers[job.side] = _program_solver(job, kind.from_options(job.options), source)
    else:
        solvers[job.side] = unpack_solver(job.solver, folder)
    command = kind.from_options(job.options | solvers)
    if job.side == "exact" and not job.solver.program:
        result, checkpoint = prove(command, source, job.resumption)
    else:
        result, checkpoint = command.run(source, keep_patterns=False), ""
    result.options[job.side] = job.solver.name
    result.provenance["input"] = job.instance
    if (side := getattr(result, job.side)) and job.solver.fingerprint:
        side.solver = job.solver.target
        if job.solver.program:
            side.parameters = json.loads(job.solver.parameters)
    # The check belongs here, where a fault costs only this run.
    stored = json.loads(result.to_json())
    if result.value is None and result.stopped == "memory":
        return Reply("memory", "ran out of memory", stored)
    if result.value is None and solver_left_running():
        return Reply("hung", "did not return at its time limit", stored)
    return Reply("finished", None, stored, checkpoint=checkpoint)


def _program_solver(job: Job, command: Command, source: Any) -> Callable[..., Any]:
    from gapless.study.programs.solver import ProgramSolver

    assert job.solver.program is not None
    posing = {name: value for name, value in job.options.items() if name not in LIMITS}
    file = source if isinstance(source, Path) else None
    solver = ProgramSolver(job.solver.program, posing, file, lambda: command.read(source))
    return solver.exact if job.side == "exact" else solver.heuristic


def _failure(error: BaseException, job: Job, folder: Path) -> Reply:
    for cause in (cause for cause in _causes(error) if isinstance(cause, OSError)):
        if cause.errno in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(cause.errno, cause.strerror, cause.filename or job.solver.name)
        if isinstance(cause, FileNotFoundError) and job.solver.folder not in (None, folder):
            return Reply(
                "crashed",
                f"{error}. Only its Python files reached this worker, which has no up-to-date "
                f"{job.solver.folder}; put that folder on a disk that the workers share",
            )
    if isinstance(error, InputError):
        return Reply("refused", str(error))
    if isinstance(error, WrongAnswerError):
        return Reply("invalid", str(error))
    if isinstance(error, SolverError):
        return Reply("crashed", str(error))
    if isinstance(error, MemoryError):
        return Reply("memory", "ran out of memory")
    return Reply("crashed", "".join(traceback.format_exception_only(error)).strip())


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def serve() -> None:
    scratch = Path(sys.argv[1])
    worker, parent = os.getpid(), os.getppid()
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a plug-in or its child process reads or prints must stay out of the conversation.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    sending = threading.Lock()
    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]

    def send(message: object) -> None:
        with sending:
            pickle.dump(message, replies)
            replies.flush()

    def pulse() -> None:
        with suppress(OSError):
            while os.getppid() == parent:
                if LOADING.running:
                    send(STILL_PREPARING)
                time.sleep(_PULSE_SECONDS)
        leave()

    def leave() -> None:
        """The study is gone, so nobody else will clean up."""
        shutil.rmtree(scratch, ignore_errors=True)
        ProcessTree(worker).kill()
        os._exit(0)

    def end_by_signal(number: int, frame: object) -> None:
        """A run that is cut short must not reply, as it would if its budget took the signal."""
        if os.getpid() == worker:
            shutil.rmtree(scratch, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    def detach_forked_child() -> None:
        # While a child held the pipes, the study would not notice this process's death.
        for pipe in (jobs, replies):
            os.dup2(nowhere, pipe.fileno(), inheritable=False)
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)

    for number in heeded:
        signal.signal(number, end_by_signal)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=detach_forked_child)
    threading.Thread(target=pulse, daemon=True).start()
    watch = DataFileWatch(scratch)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        send(environment())
        while True:
            job = pickle.load(jobs)
            try:
                send(carry_out(job, scratch, watch))
            except OSError as error:
                send(error)
    leave()
