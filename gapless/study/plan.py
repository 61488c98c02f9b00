"""Turns a suite into runs, each with a key that changes whenever its result could."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from gapless import registry
from gapless.commands.base import Command
from gapless.commands.options import solver_choice
from gapless.core.errors import InputError
from gapless.core.problem import Json
from gapless.instances.builtin import builtin_path
from gapless.registry import SolverSide
from gapless.solving.plugins import plugin_file
from gapless.solving.solvers import Choice, find_solver, solver_name, split_choice
from gapless.study.environment import code_version
from gapless.study.inputs import Input, pack
from gapless.study.plugins import PackedCode, pack_origins, pack_solver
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
    side: SolverSide
    solver: PackedCode
    plugins: tuple[PackedCode, ...]


def plan_runs(
    suite: Suite, extra_heuristics: Sequence[Any], limits: Mapping[str, Any]
) -> list[Run]:
    """Everything is checked here, before the first run. `limits` override the suite's."""
    pack.cache_clear()
    extras = [each for choice in extra_heuristics for each in _swept(choice)]
    runs: list[Run] = []
    for experiment in suite.experiments:
        try:
            runs += _runs(suite, experiment, extras, limits, MAX_RUNS - len(runs))
        except InputError as error:
            raise InputError(f"{experiment.name}: {error}") from None
    for extra in extras:
        if not any(run.solver.name == solver_name(extra) for run in runs):
            name = solver_name(extra)
            raise InputError(f"there is no heuristic {name!r} for the commands of this suite")
    return runs


def _runs(
    suite: Suite,
    experiment: Experiment,
    extras: list[Choice],
    overrides: Mapping[str, Any],
    room: int,
) -> Iterator[Run]:
    command: type[Command] = registry.commands[experiment.command]
    given = experiment.model_dump(include=set(_LIMITS), exclude_none=True) | dict(overrides)
    settings = [_split_options(command, options, given) for options in experiment.options]
    setting_names = [_setting_name(options, experiment.options) for options in experiment.options]
    solvers = _solvers(command, experiment, suite.folder, extras)
    sources = list(dict.fromkeys(suite.inputs(experiment)))
    if len(sources) * len(settings) * len(solvers) > room:
        raise InputError(f"the suite has more than {MAX_RUNS:,} runs")
    packed_origins = cache(pack_origins)
    for source in sources:
        content = pack(source).hash
        generator = (
            None
            if source.path or builtin_path(source.name)
            else registry.generators.entry(source.name.partition(":")[0])
        )
        for (options, limits), setting in zip(settings, setting_names, strict=True):
            question = _key(command.name(), content, source.file_type, options)
            measure = registry.measures.entry(options["measure"]) if "measure" in options else None
            for side, solver, entry in solvers:
                used = [registry.commands.entry(experiment.command), measure, entry, generator]
                plugins = packed_origins(*(each.origin for each in used if each))
                code = [code_version(), *(each.fingerprint for each in (solver, *plugins))]
                key = _key(question, limits, side, solver.name, code)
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
                    plugins=plugins,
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
    command: type[Command], experiment: Experiment, folder: Path, extras: list[Choice]
) -> list[tuple[SolverSide, PackedCode, registry.Entry | None]]:
    """Each solver of an experiment, with the entry that a worker needs to find it, if any."""
    default = command.solver_names("heuristic")[:1]
    heuristics = default if experiment.heuristics is None else experiment.heuristics
    wanted: list[tuple[SolverSide, Choice, Path]] = [
        *(("exact", each, folder) for choice in experiment.exact for each in _swept(choice)),
        *(("heuristic", each, folder) for choice in heuristics for each in _swept(choice)),
        *(("heuristic", each, Path()) for each in extras),
    ]
    solvers: dict[tuple[SolverSide, str], tuple[SolverSide, PackedCode, registry.Entry | None]] = {}
    for side, choice, home in wanted:
        target, parameters = split_choice(choice)
        key, entry = _registered(command, side, target)
        is_extra = any(choice is each for each in extras)
        if file := isinstance(target, str) and plugin_file(target):
            target = f"{home / file}:{target.rpartition(':')[2]}"
        try:
            # This refuses a broken file or a wrong parameter before any run.
            found = find_solver(side, key, {"name": target, "parameters": parameters})
        except InputError:
            if is_extra and not (entry or file or callable(target)):
                continue  # It may be meant for another experiment's command.
            raise
        if found:
            packed = pack_solver(choice, home, entry)
            planned = side, packed, None if packed.pickled else entry
            if solvers.setdefault((side, packed.name), planned) != planned:
                raise InputError(f"two different solvers have the name {packed.name!r}")
    return list(solvers.values())


def _registered(
    command: type[Command], side: SolverSide, target: Any
) -> tuple[str, registry.Entry | None]:
    """The first of the command's problems that has a solver of this name, and its entry."""
    for key in command.solver_keys() if isinstance(target, str) and ":" not in target else ():
        table = registry.solvers[side][key]
        if entry := table.entry((table.first() or "") if target.lower() == "auto" else target):
            return key, entry
    return command.solver_keys()[0], None


def _swept(choice: Any) -> list[Choice]:
    """A solver for each combination of the parameters that are lists."""
    try:
        target, parameters = split_choice(solver_choice(choice))
    except (ValueError, TypeError) as error:
        raise InputError(f"a solver {error}, got {choice!r}") from None
    values = [value if isinstance(value, list) else [value] for value in parameters.values()]
    return [
        {"name": target, "parameters": dict(zip(parameters, each, strict=True))}
        for each in product(*values)
    ]


def _key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
