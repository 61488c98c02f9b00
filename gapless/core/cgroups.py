"""The caps that Linux control groups put on this process, in a container or a cluster's job."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def memory_cap() -> float:
    """In bytes, or infinite. Version 1 of the interface calls it `limit_in_bytes`."""
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    caps = [cap for group in _groups("memory") for name in files for cap in _numbers(group / name)]
    return min(caps, default=math.inf)


@cache
def core_cap() -> float:
    """The CPU time that may be used per second, or infinite."""
    caps = [math.inf]
    for group in _groups("cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in files for number in _numbers(group / name)]:
            case [quota, period]:
                caps.append(quota / period)
    return min(caps)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, whose caps bind it as well."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (_MOUNT / controllers / each for each in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """'max' and -1 stand for no cap."""
    return [int(word) for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
