"""Turns a suite into runs, each with a key that changes whenever its result could."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from gapless.commands import command_class
from gapless.commands.base import Command
from gapless.problems.errors import InputError, listed
from gapless.problems.problem import Json
from gapless.solving.registry import Side, built_in
from gapless.study.environment import code_version
from gapless.study.inputs import Input, pack
from gapless.study.plugins import PackedSolver, pack_plugin
from gapless.study.suite import Experiment, Suite

MAX_RUNS = 2_000_000
_LIMITS = ("time_limit", "memory_limit", "workers", "seed")


@dataclass(frozen=True)
class Run:
    """One solver on one instance. Runs with the same `question` have the same optimum.

    A proof runs apart from the heuristics, so any number of them can be compared with it.
    """

    key: str
    question: str
    experiment: str
    setting: str
    command: str
    source: Input
    hash: str
    options: Json
    limits: Json
    side: Literal["heuristic", "exact"]
    solver: PackedSolver


def plan_runs(
    suite: Suite, extra_heuristics: Sequence[Any], limits: Mapping[str, Any]
) -> list[Run]:
    """Everything is checked here, before the first run. `limits` override the suite's."""
    pack.cache_clear()
    extras = [_heuristic_or_name(choice, Path()) for choice in extra_heuristics]
    runs: list[Run] = []
    for experiment in suite.experiments:
        try:
            runs += _runs(suite, experiment, extras, limits, MAX_RUNS - len(runs))
        except InputError as error:
            raise InputError(f"{experiment.name}: {error}") from None
    for extra in extras:
        if not any(run.solver == extra for run in runs):
            raise InputError(f"there is no heuristic {extra.name!r} for the commands of this suite")
    return runs


def _runs(
    suite: Suite,
    experiment: Experiment,
    extras: list[PackedSolver],
    overrides: Mapping[str, Any],
    room: int,
) -> Iterator[Run]:
    command = command_class(experiment.command)
    given = experiment.model_dump(include=set(_LIMITS), exclude_none=True) | dict(overrides)
    settings = [_split_options(command, options, given) for options in experiment.options]
    setting_names = [_setting_name(options, experiment.options) for options in experiment.options]
    solvers = _solvers(command, experiment, suite.folder, extras)
    sources = list(dict.fromkeys(suite.inputs(experiment)))
    if len(sources) * len(settings) * len(solvers) > room:
        raise InputError(f"the suite has more than {MAX_RUNS:,} runs")
    for source in sources:
        content = pack(source).hash
        for (options, limits), setting in zip(settings, setting_names, strict=True):
            question = _key(command.name(), content, source.file_type, options)
            for side, solver in solvers:
                key = _key(question, limits, side, solver.name, solver.fingerprint, code_version())
                yield Run(
                    key=key,
                    question=question,
                    experiment=experiment.name,
                    setting=setting,
                    command=command.name(),
                    source=source,
                    hash=content,
                    options=options,
                    limits=limits,
                    side=side,
                    solver=solver,
                )


def _setting_name(options: Json, all_options: list[Json]) -> str:
    """The options that tell this set from the experiment's others."""
    varying = (k for k in options if any(other.get(k) != options[k] for other in all_options))
    return " ".join(f"{name}={options[name]}" for name in varying)


def _split_options(command: type[Command], options: Json, limits: Json) -> tuple[Json, Json]:
    """The checked options that pose the problem, and those that limit a run."""
    outputs = {field.name for field in fields(command) if field.metadata["option"].output}
    for name in options.keys() & {*outputs, "heuristic", "exact"}:
        raise InputError(f"{name} cannot be among a suite's options")
    stored = command.from_options(options | limits).stored_options()
    posing = {name: stored[name] for name in stored if name not in (*_LIMITS, "heuristic", "exact")}
    return posing, {name: stored[name] for name in _LIMITS if name in stored}


def _solvers(
    command: type[Command], experiment: Experiment, folder: Path, extras: list[PackedSolver]
) -> list[tuple[Literal["heuristic", "exact"], PackedSolver]]:
    def known(side: Side) -> list[str]:
        names = (built_in(side, command.problem, variant) for variant in command.variants)
        return list(dict.fromkeys(name for group in names for name in group))

    def checked(solver: PackedSolver, side: Side) -> PackedSolver:
        if not solver.fingerprint and solver.name not in known(side):
            raise InputError(
                f"there is no solver {solver.name!r}; choose from {listed(known(side))}"
            )
        return solver

    names = known("heuristics")[:1] if experiment.heuristics is None else experiment.heuristics
    heuristics = [checked(_heuristic_or_name(name, folder), "heuristics") for name in names]
    heuristics += [
        extra for extra in extras if extra.fingerprint or extra.name in known("heuristics")
    ]
    heuristics = list(dict.fromkeys(heuristics))
    if len({solver.name for solver in heuristics}) < len(heuristics):
        raise InputError("two different heuristics have the same name")
    exact = dict.fromkeys(name.lower() for name in experiment.exact if name.lower() != "none")
    return [
        *(("exact", checked(PackedSolver(name), "exact")) for name in exact),
        *(("heuristic", solver) for solver in heuristics),
    ]


def _heuristic_or_name(choice: Any, folder: Path) -> PackedSolver:
    return pack_plugin(choice, folder) or PackedSolver(choice.lower())


def _key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
