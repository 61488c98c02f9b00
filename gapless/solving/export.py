"""Writes the CP-SAT model or the CNF of a problem, for other solvers and for referees."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gapless import registry
from gapless.core.errors import InputError
from gapless.core.files import written_whole
from gapless.core.problem import Problem

SUFFIXES = {"cpsat": (".pbtxt", ".txt", ".pb"), "sat": (".cnf",)}


def model_builder(problem: Problem[Any], path: Path) -> Callable[..., Any]:
    """The function that builds the kind of model that the file's ending names."""
    models = registry.models[problem.key()]
    for kind, suffixes in SUFFIXES.items():
        if path.suffix.lower() in suffixes and kind in models:
            found: Callable[..., Any] = models[kind]
            return found
    endings = " or ".join(suffix for kind in models for suffix in SUFFIXES[kind])
    raise InputError(
        f"--export must end in {endings} here"
        if endings
        else "no model to export is registered here"
    )


def export_model(problem: Problem[Any], value: float | None, path: Path) -> None:
    model = model_builder(problem, path)(problem, value)
    with written_whole(path) as draft:
        if path.suffix.lower() in SUFFIXES["sat"]:
            model.to_file(str(draft))
        elif not model.export_to_file(str(draft)):
            raise OSError("CP-SAT could not write it, as when the disk is full")
