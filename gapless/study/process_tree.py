"""A worker or an external program, together with all the processes that it starts."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

# Finding children means reading the machine's whole list of processes, so it is done seldom.
_SEARCH_SECONDS = 1
# Time for children to clean up, as multiprocessing's tracker does with named semaphores.
_GRACE_SECONDS = 0.5
_POLL_SECONDS = 0.01


class ProcessTree:
    """`leader` is the id of a process that leads its own process group."""

    def __init__(self, leader: int) -> None:
        self._leader = psutil.Process(leader)
        self._children: set[psutil.Process] = set()
        self._children_memory = 0
        self._searched_at = time.monotonic()

    @property
    def leader_runs(self) -> bool:
        return _running(self._leader)

    def memory_used(self) -> int:
        if time.monotonic() - self._searched_at > _SEARCH_SECONDS:
            self._find_children()
            self._children_memory = sum(map(_private_memory, self._children))
        with suppress(psutil.Error):
            return int(self._leader.memory_info().rss) + self._children_memory
        return 0

    def end(self) -> None:
        """End them all. The leader may have died already, but must not have been waited for."""
        self._find_children()
        # The leader goes first, or its pools would replace their processes.
        with suppress(psutil.Error):
            self._leader.kill()
        for child in self._children:
            with suppress(psutil.Error):
                child.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_running, self._children)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        self._kill_all()

    def terminate(self) -> None:
        """Ask the leader's group to end."""
        self._find_children()
        with suppress(OSError):
            os.killpg(self._leader.pid, signal.SIGTERM)

    def kill(self) -> None:
        """End them all at once. The leader itself may call this."""
        self._find_children()
        self._kill_all()

    def _kill_all(self) -> None:
        for child in self._children:
            with suppress(psutil.Error):
                child.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._leader.pid, signal.SIGKILL)

    def _find_children(self) -> None:
        """An orphan is known by its group or session. One that left both is known from before."""
        found = set(filter(_running, self._children))
        with suppress(psutil.Error):
            found.update(self._leader.children(recursive=True))
        if sys.platform != "win32":
            for pid in psutil.pids():
                with suppress(OSError, psutil.Error):
                    if pid != self._leader.pid and self._leader.pid in _leaders_of(pid):
                        found.add(psutil.Process(pid))
        self._children, self._searched_at = found, time.monotonic()


def _leaders_of(pid: int) -> tuple[int, int]:
    return os.getpgid(pid), os.getsid(pid)


def _running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _private_memory(process: psutil.Process) -> int:
    """A forked child shares most of its pages with the leader, where they are counted."""
    with suppress(psutil.Error):
        return int(process.memory_full_info().uss)
    return 0
