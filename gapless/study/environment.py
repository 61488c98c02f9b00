"""What a run's figures depend on, besides its instance and options."""

import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

import gapless
from gapless.core.budget import available_cores
from gapless.core.problem import Json
from gapless.core.source import package_hash

_LIBRARIES = ("numba", "numpy", "ortools", "python-sat")
_DECIDING_PACKAGES = (
    *("commands", "core", "exact", "heuristics", "instances", "problems", "search", "solving"),
    "study.programs",
)


@cache
def code_version() -> str:
    """The release, and a hash of the code that decides results, so that local edits count."""
    packages = (f"gapless.{name}" for name in _DECIDING_PACKAGES)
    return f"{gapless.__version__}+{package_hash(*packages)}"


@cache
def environment() -> Json:
    versions = {"gapless": code_version(), "python": platform.python_version()}
    versions |= {library: version(library) for library in _LIBRARIES}
    return {
        "versions": versions,
        "system": platform.platform(),
        "cpu": _processor(),
        "cores": available_cores(),
        "memory": psutil.virtual_memory().total,
    }


def _processor() -> str:
    # On Linux, `platform.processor()` gives only the architecture.
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()
