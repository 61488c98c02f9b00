"""Keeps worker processes, here or on a cluster's node, and ends one that outlasts its limits."""

import atexit
import os
import pickle
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, cast

import psutil

from gapless.problems.budget import default_memory_limit
from gapless.problems.errors import SolverError
from gapless.study.messages import Job, Reply

# A worker enforces the limits itself. These margins are for one that no longer can.
_EXTRA_SECONDS = 10
_EXTRA_MEMORY_SHARE = 0.25
_WATCH_SECONDS = 0.1


class Sandbox:
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="gapless-")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gapless.study.worker", self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Runs share the cores, so a library's own threads would only get in the way.
            env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ},
            # Ctrl-C must not look like a crash of the run in progress.
            start_new_session=True,
        )
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.environment = self._inbox.get()
        if self.environment is None:
            self.close()
            raise SolverError("a worker process could not start")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job) -> Reply:
        if (version := self.environment["versions"]["gapless"]) != job.code_version:
            raise SolverError(f"a worker has Gapless {version}, not {job.code_version}")
        options = {"memory_limit": default_memory_limit() // job.sharing} | job.options
        with suppress(OSError):  # A worker that has died is noticed below.
            pipe = cast(IO[bytes], self._process.stdin)
            pickle.dump(replace(job, options=options), pipe)
            pipe.flush()
        reply = self._await(float(options["time_limit"]), options["memory_limit"])
        reply.environment = self.environment
        if reply.spent:
            self.close()
        return reply

    def close(self) -> None:
        if self.alive:
            with suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
        self._process.kill()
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
                if self._memory_used() > memory * (1 + _EXTRA_MEMORY_SHARE):
                    return Reply("memory", "went past its memory limit", spent=True)
                continue
            if message is None:
                cause = f"its process ended with status {self._process.wait()}"
                return Reply("crashed", cause, spent=True)
            if isinstance(message, Reply):
                return message
            last_heard = time.monotonic()
        return Reply("hung", "did not return at its time limit", spent=True)

    def _memory_used(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return 0

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stdout) as pipe, suppress(EOFError, pickle.PickleError):
            while True:
                self._inbox.put(pickle.load(pipe))
        self._inbox.put(None)


class SandboxPool:
    """Starts as many sandboxes as there are runs at once, and reuses them."""

    def __init__(self) -> None:
        self._idle: list[Sandbox] = []
        self._all: set[Sandbox] = set()
        self._lock = threading.Lock()
        self._closed = False

    def run(self, job: Job) -> Reply:
        with self._lock:
            sandbox = self._idle.pop() if self._idle else None
        if sandbox is None or not sandbox.alive:
            sandbox = Sandbox()
        with self._lock:
            self._all.add(sandbox)
            if self._closed:
                sandbox.close()
        reply = sandbox.run(job)
        with self._lock:
            if reply.spent:
                self._all.discard(sandbox)
            else:
                self._idle.append(sandbox)
        return reply

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for sandbox in self._all:
                sandbox.close()


_cluster_pool = SandboxPool()
atexit.register(_cluster_pool.close)


def run_on_cluster_worker(job: Job) -> Reply:
    return _cluster_pool.run(job)
