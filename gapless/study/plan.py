"""Turns a suite into runs, each with a key that changes whenever its result could."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gapless import registry
from gapless.commands.base import Command
from gapless.core.errors import InputError
from gapless.core.files import user_path
from gapless.core.problem import Json, Sense
from gapless.core.result import Earlier
from gapless.instances.builtin import builtin_path
from gapless.registry import SolverSide
from gapless.solving.solvers import solver_name
from gapless.study.environment import code_version
from gapless.study.folder import Known
from gapless.study.inputs import Input, pack
from gapless.study.known import Asked, KnownValues
from gapless.study.messages import LIMITS
from gapless.study.plugins import PackedCode, pack_origins
from gapless.study.solvers import PlannedSolver, planned_solvers, swept
from gapless.study.suite import Experiment, Suite

MAX_RUNS = 2_000_000
# Options of a single command that a study handles itself, or that would make its runs unequal.
_NOT_FOR_SUITES = {
    "heuristic": "list it under `heuristics`",
    "exact": "list it under `exact`, beside `options`",
    "scheduler": "`bench --scheduler` sends whole runs to a cluster",
    "checkpoint": "a study keeps the checkpoints of its open proofs itself",
    "start": "each run starts from nothing; `known` gives values that are known",
}


class OpenProof(NamedTuple):
    """An earlier run's checkpoint, what it did, and the part of its limit that this took."""

    checkpoint: Path
    so_far: Earlier
    spent: float


@dataclass(frozen=True)
class Run:
    """One solver on one instance. Runs with the same `question` have the same optimum.

    A proof runs apart from the heuristics, so any number of them can be compared with it. Its
    `proof_key` leaves out the seed and the limits of time and memory. It `continues` an earlier
    run with that key, if that one left a checkpoint.
    """

    key: str
    question: str
    proof_key: str
    experiment: str
    setting: str
    command: str
    source: Input
    hash: str
    options: Json
    limits: Json
    side: SolverSide
    solver: PackedCode
    label: str
    plugins: tuple[PackedCode, ...]
    known: Known | None
    continues: OpenProof | None = None


class _Setting(NamedTuple):
    """One set of checked options. Each heuristic runs with all `seeds`, a proof with the first."""

    name: str
    options: Json
    limits: Json
    seeds: dict[int, None]
    sense: Sense


def plan_runs(
    suite: Suite,
    added_heuristics: Sequence[Any],
    limits: Mapping[str, Any],
    on_notice: Callable[[str], object] = lambda notice: None,
) -> list[Run]:
    """Everything is checked here, before the first run. `limits` override the suite's."""
    pack.cache_clear()
    added = swept("heuristic", added_heuristics, Path())
    unused = list(added)
    known: dict[str | None, KnownValues] = {}
    runs: list[Run] = []
    for experiment in suite.experiments:
        try:
            command: type[Command] = registry.commands[experiment.command]
            default = command.solver_names("heuristic")[:1]
            heuristics = default if experiment.heuristics is None else experiment.heuristics
            wanted = swept("exact", experiment.exact, suite.folder)
            wanted += swept("heuristic", heuristics, suite.folder)
            # An added heuristic may be meant for another experiment's command.
            wanted += [each for each in added if each.suits(command)]
            unused = [each for each in unused if not each.suits(command)]
            solvers = planned_solvers(command, wanted)
            if experiment.known is not None and experiment.known not in known:
                known[experiment.known] = KnownValues(suite.folder / user_path(experiment.known))
            settings = _settings(command, experiment, limits)
            sources = list(dict.fromkeys(suite.inputs(experiment)))
            if len(runs) + len(sources) * _runs_an_instance(settings, solvers) > MAX_RUNS:
                raise InputError(f"the suite has more than {MAX_RUNS:,} runs")
            runs += _runs(experiment, sources, settings, solvers, known.get(experiment.known))
        except InputError as error:
            raise InputError(f"{experiment.name}: {error}") from None
    for name in (solver_name(each.choice) for each in unused):
        raise InputError(f"there is no heuristic {name!r} for the commands of this suite")
    for values in known.values():
        values.report(on_notice)
    return runs


def _runs(
    experiment: Experiment,
    sources: Sequence[Input],
    settings: Sequence[_Setting],
    solvers: Sequence[PlannedSolver],
    known_values: KnownValues | None,
) -> Iterator[Run]:
    command = registry.commands[experiment.command].name()
    command_entry = registry.commands.entry(experiment.command)
    given = frozenset(name for options in experiment.options for name in options) - {*LIMITS}
    packed_origins = cache(pack_origins)
    for source in sources:
        content = pack(source).hash
        generator = (
            None
            if source.path or builtin_path(source.name)
            else registry.generators.entry(source.name.partition(":")[0])
        )
        for setting in settings:
            options = setting.options
            question = _key(command, content, source.file_type, options)
            measure = registry.measures.entry(options["measure"]) if "measure" in options else None
            asked = Asked(experiment.name, source.name, question, setting.sense, options, given)
            known = known_values.about(asked) if known_values else None
            for wanted, solver, entry in solvers:
                used = [command_entry, measure, entry, generator]
                plugins = packed_origins(*(each.origin for each in used if each))
                code = [code_version(), *(each.fingerprint for each in (solver, *plugins))]
                seeds, proof_key = list(setting.seeds), ""
                if wanted.side == "exact":
                    seeds = seeds[:1]
                    proof_key = _key(question, setting.limits["workers"], solver.name, code)
                for limits in (setting.limits | {"seed": seed} for seed in seeds):
                    yield Run(
                        key=_key(question, limits, wanted.side, solver.name, code),
                        question=question,
                        proof_key=proof_key,
                        experiment=experiment.name,
                        setting=setting.name,
                        command=command,
                        source=source,
                        hash=content,
                        options=options,
                        limits=limits,
                        side=wanted.side,
                        solver=solver,
                        label=wanted.label,
                        plugins=plugins,
                        known=known,
                    )


def _runs_an_instance(settings: Sequence[_Setting], solvers: Sequence[PlannedSolver]) -> int:
    heuristics = sum(solver.wanted.side == "heuristic" for solver in solvers)
    return sum(len(solvers) + heuristics * (len(setting.seeds) - 1) for setting in settings)


def _settings(
    command: type[Command], experiment: Experiment, overrides: Mapping[str, Any]
) -> list[_Setting]:
    """Sets of options that differ only in their seeds are one setting, with repeats."""
    given = experiment.model_dump(include=set(LIMITS), exclude_none=True) | dict(overrides)
    outputs = {field.name for field in fields(command) if field.metadata["option"].output}
    settings: dict[str, _Setting] = {}
    for options in experiment.options:
        for name in sorted(options.keys() & {*outputs, *_NOT_FOR_SUITES}):
            reason = _NOT_FOR_SUITES.get(name, "each run would write the same file")
            raise InputError(f"{name} cannot be among a suite's options: {reason}")
        checked = command.from_options(options | given)
        last_seed = replace(checked, seed=checked.seed + experiment.repeats - 1).seed
        stored = checked.stored_options()
        posing = {name: stored[name] for name in stored if name not in (*LIMITS, *_NOT_FOR_SUITES)}
        limits = {name: stored[name] for name in LIMITS if name in stored and name != "seed"}
        name = _setting_name(options, experiment.options)
        setting = _Setting(name, posing, limits, {}, checked.sense)
        setting = settings.setdefault(_key(name, posing, limits), setting)
        setting.seeds.update(dict.fromkeys(range(checked.seed, last_seed + 1)))
    return list(settings.values())


def _setting_name(options: Json, all_options: list[Json]) -> str:
    """The options that tell this set from the experiment's others."""
    varying = (k for k in options if any(other.get(k) != options[k] for other in all_options))
    return " ".join(f"{name}={options[name]}" for name in varying if name != "seed")


def _key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
