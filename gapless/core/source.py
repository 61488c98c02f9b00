"""Tells one state of a package's code from another, so that nothing stale is reused."""

import hashlib
import importlib
from functools import cache
from pathlib import Path


def is_ours(module: str) -> bool:
    """A plug-in whose own name is taken is loaded as a submodule of ours, and is not."""
    is_plugin = module.startswith("gapless.solving.plugins.")
    return module.partition(".")[0] == "gapless" and not is_plugin


def package_hash(*packages: str) -> str:
    digest = hashlib.sha256()
    for package in map(importlib.import_module, packages):
        folders = map(Path, getattr(package, "__path__", ()))
        files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
        for file in files or [Path(str(package.__file__))]:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


@cache
def solver_code_hash() -> str:
    """Of all that gives a task its meaning."""
    parts = ("core", "search", "problems", "heuristics", "exact")
    return package_hash(*(f"gapless.{part}" for part in parts))
