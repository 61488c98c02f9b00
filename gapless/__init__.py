"""Gapless finds the simplest structure in categorical data, and proves it."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "ArbogodaiClassifier": "estimators.arbogodai",
    "CategoryGrouper": "estimators.grouper",
    "HierarchyClassifier": "estimators.hierarchy",
    "InputError": "problems.errors",
    "Result": "problems.result",
    "SolverError": "problems.errors",
    "bench": "study.bench",
    "generate": "instances.generators",
    "iter_sets": "commands.entropy_stream",
    "iter_trees": "commands.entropy_stream",
    "list_instances": "instances.builtin",
    "load_result": "study.verify",
    "report": "study.report",
    "verify": "study.verify",
}
_COMMANDS = ("group", "induce", "color", "decompose", "sets", "trees", "lowest")


def __getattr__(name: str) -> Any:
    if name in _COMMANDS:
        command = importlib.import_module("gapless.commands").command_class(name)
        globals()[name] = importlib.import_module("gapless.api").as_function(command)
        return globals()[name]
    if name not in _HOMES:
        raise AttributeError(f"module 'gapless' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gapless.{_HOMES[name]}"), name)
