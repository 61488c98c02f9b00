"""Keeps worker processes, here or on a cluster's node, and ends one that outlasts its limits.

The pools of loky and pebble were tried in its place. When one of loky's processes dies, every run
in the pool fails. pebble's time limit cannot wait for the compiler, it leaves a run's child
processes alive, and its processes run the user's script again unless that has a main guard.
"""

import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, cast

from gapless.core.errors import SolverError
from gapless.core.problem import Json
from gapless.study.messages import STILL_PREPARING, STOP_SIGNALS, Job, Reply
from gapless.study.process_tree import ProcessTree

# A worker enforces the limits itself. These margins are for one that no longer can.
_EXTRA_SECONDS = 10
_EXTRA_MEMORY_SHARE = 0.25
_WATCH_SECONDS = 0.1
# A run whose worker is sent a stop signal this many times in a row brings that on itself.
_MOST_ATTEMPTS = 3

_WORKER_COMMAND = [
    *(sys.executable, "-P", "-u"),
    # Cleaning up after a killed plug-in is the job of multiprocessing's tracker, and no news.
    *("-W", "ignore:resource_tracker"),
    # With -m, each process that a plug-in spawns would import the worker, and so numba.
    *("-c", "from gapless.study.worker import serve; serve()"),
]


class Sandbox:
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="gapless-")
        # Runs share the cores, so a library's own threads would only get in the way.
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        try:
            self._process = subprocess.Popen(
                [*_WORKER_COMMAND, self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # A killed plug-in cannot remove its temporary files.
                env={**threads, **os.environ, "TMPDIR": self._scratch},
                # The study decides when it stops, and its children can be found by their group.
                start_new_session=True,
            )
        except BaseException:
            shutil.rmtree(self._scratch)
            raise
        self._tree = ProcessTree(self._process.pid)
        self._environment: Json | None = None
        self._closing = threading.Lock()
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        # Whether a stop signal ended it, which says nothing about its run.
        self.signalled = False

    @property
    def alive(self) -> bool:
        return self._listener.is_alive()

    def run(self, job: Job) -> Reply:
        self._environment = self._environment or self._inbox.get()
        if self._environment is None:
            ending = self._ending()
            if self.signalled:
                return ending
            raise SolverError(f"a worker could not start: {ending.error}")
        if (version := self._environment["versions"]["gapless"]) != job.code_version:
            raise SolverError(f"a worker has Gapless {version}, not {job.code_version}")
        with suppress(OSError, ValueError):  # A worker that has ended is noticed below.
            pipe = cast(IO[bytes], self._process.stdin)
            pickle.dump(job, pipe)
            pipe.flush()
        reply = self._await(float(job.options["time_limit"]), job.options["memory_limit"])
        reply.environment = self._environment
        return reply

    def close(self) -> None:
        with self._closing:
            if self._process.returncode is None:
                self._tree.end()
                self._process.wait()
            with suppress(OSError):
                cast(IO[bytes], self._process.stdin).close()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _await(self, seconds: float, memory: int) -> Reply:
        last_heard = time.monotonic()
        while time.monotonic() - last_heard < seconds + _EXTRA_SECONDS:
            try:
                message = self._inbox.get(timeout=_WATCH_SECONDS)
            except queue.Empty:
                if self._tree.memory_used() > memory * (1 + _EXTRA_MEMORY_SHARE):
                    return Reply("memory", "went past its memory limit", spent=True)
                continue
            if message is None:
                return self._ending()
            if isinstance(message, OSError):
                raise message
            if message != STILL_PREPARING:
                return cast(Reply, message)
            last_heard = time.monotonic()
        return Reply("hung", "did not return at its time limit", spent=True)

    def _ending(self) -> Reply:
        """Why the process ended without a reply."""
        self.close()
        status = self._process.returncode
        self.signalled = -status in STOP_SIGNALS
        cause = f" ({signal.strsignal(-status)})" if status < 0 else ""
        return Reply("crashed", f"its process ended with status {status}{cause}", spent=True)

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stdout) as pipe, suppress(EOFError, pickle.PickleError):
            while True:
                self._inbox.put(pickle.load(pipe))
        self._inbox.put(None)


class SandboxPool:
    """Starts as many sandboxes as there are runs at once, and reuses them.

    `memory_share` is the limit of a run that sets none.
    """

    def __init__(self, memory_share: int) -> None:
        self._memory_share = memory_share
        self._idle: list[Sandbox] = []
        self._busy: set[Sandbox] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job) -> Reply:
        job = replace(job, options={"memory_limit": self._memory_share} | job.options)
        for _ in range(_MOST_ATTEMPTS):
            sandbox = self._take()
            reusable = False
            try:
                reply = sandbox.run(job)
                reusable = not reply.spent
            finally:
                self._give_back(sandbox, reusable)
            if not sandbox.signalled:
                break
        return reply

    def close(self) -> None:
        with self._lock:
            self._closed = True
            busy = list(self._busy)
        for sandbox in busy:
            sandbox.close()
        self.close_idle()

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _take(self) -> Sandbox:
        with self._lock:
            self._refuse_if_closed()
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().close()
            sandbox = self._idle.pop() if self._idle else Sandbox()
            self._busy.add(sandbox)
        return sandbox

    def _give_back(self, sandbox: Sandbox, reusable: bool) -> None:
        if not reusable:
            sandbox.close()
        with self._lock:
            self._busy.discard(sandbox)
            # Closing the pool killed the run, which is no crash of its own.
            self._refuse_if_closed()
            if reusable:
                self._idle.append(sandbox)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise SolverError("a worker was shut down")
