"""What a study's folder shows: its current runs by experiment, each beside its optimum."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from gapless.core.errors import InputError, counted, listed
from gapless.study.folder import Known, PlannedRun, RunRecord, StudyFolder
from gapless.study.optimum import Optimum, locate_optimum
from gapless.study.trial import Trial


@dataclass
class Evidence:
    """Trials by experiment, and what a reader must know about them."""

    experiments: dict[str, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    conflicts: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def gather(path: str | Path) -> Evidence:
    folder = StudyFolder(path)
    records = folder.records()
    plans = folder.plans()
    if not records:
        cause = f"{folder.damage_to_lines()} and" if folder.damaged_lines else folder.runs_file
        raise InputError(f"{cause} holds no runs; `gapless bench` makes them")
    evidence = Evidence(damage=_damage(folder))
    planned = {run.key: run for runs in plans.values() for run in runs}
    if folder.damaged_plans or not plans:
        # Without its plan, as when `runs.jsonl` alone was passed on, every line counts.
        plans[listed(file.stem for file in folder.damaged_plans)] = [
            PlannedRun(r.key, r.experiment, r.family, r.instance, r.setting, label=r.label)
            for r in records.values()
            if r.key not in planned
        ]
    records = {k: r for k, r in records.items() if k not in planned or r.answers(planned[k])}
    current = {run.key: run for runs in plans.values() for run in runs}
    if missing := len(current.keys() - records.keys()):
        evidence.notes.append(f"{counted(missing, 'run')} still to do; `gapless bench` resumes")
    if stale := len(records.keys() - current.keys()):
        evidence.notes.append(f"{counted(stale, 'run')} with earlier settings, not counted")
    optima = _optima([run for runs in plans.values() for run in runs], records)
    evidence.conflicts = [conflict for each in optima.values() for conflict in each.conflicts]
    for suite, runs in plans.items():
        for run in (run for run in runs if run.key in records):
            record = records[run.key]
            name = f"{suite}: {run.experiment}" if len(plans) > 1 else run.experiment
            evidence.experiments[name].append(Trial(run, record, optima[record.question]))
    return evidence


def _optima(planned: list[PlannedRun], records: dict[str, RunRecord]) -> dict[str, Optimum]:
    """For each question, from all its runs, whichever suite or experiment asked for them."""
    runs: dict[str, dict[str, RunRecord]] = defaultdict(dict)
    known: dict[str, dict[Known, None]] = defaultdict(dict)
    names = {}
    for run in planned:
        if record := records.get(run.key):
            runs[record.question][run.key] = record
            names[run.key] = run.label or record.solver
            if run.known:
                known[record.question][run.known] = None
    return {q: locate_optimum(list(runs[q].values()), known[q], names) for q in runs}


def _damage(folder: StudyFolder) -> list[str]:
    damage = [
        f"{file} is damaged, so runs with earlier settings count too; `gapless bench` mends it"
        for file in folder.damaged_plans
    ]
    if folder.damaged_lines:
        damage.append(f"{folder.damage_to_lines()}; `gapless bench` makes the lost runs again")
    if folder.set_aside_file.exists():
        damage.append(f"damaged lines were moved to {folder.set_aside_file}, which can be deleted")
    return damage
