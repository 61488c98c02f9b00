"""What a study's runs show about each instance: where its optimum lies, and who reached it."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gapless.core.errors import InputError, counted, listed
from gapless.core.gap import Gap
from gapless.core.problem import tolerance
from gapless.core.result import Result
from gapless.study.folder import PlannedRun, RunRecord, StudyFolder


class Optimum(NamedTuple):
    """It lies between the best value of any run and the tightest bound that no run contradicts."""

    best: float | None
    bound: float | None
    infeasible: bool
    size: int | None

    @property
    def proven(self) -> bool:
        if self.best is None or self.bound is None:
            return self.infeasible
        return abs(self.best - self.bound) <= tolerance(self.best, self.bound)


@dataclass(frozen=True)
class Trial:
    """One solver on one instance. `gap` is the interval in which its relative gap lies."""

    place: PlannedRun
    record: RunRecord
    optimum: Optimum
    contradicted: bool

    @property
    def value(self) -> float | None:
        return self.record.result.value if self.record.result else None

    @property
    def gap(self) -> tuple[float, float]:
        """No values are negative, so 100% is the worst gap. A run without a solution has that."""
        best, bound = self.optimum.best, self.optimum.bound
        if self.value is None:
            return float(best is not None), float(not self.optimum.infeasible)
        gap = Gap.between(self.value, best, best if bound is None else bound)
        assert gap is not None
        least, most = (math.inf if end is None else end for end in gap.relative)
        return least, max(most, 1.0) if bound is None else most

    @property
    def solved(self) -> bool:
        """A heuristic reached the proven optimum, or an exact solver proved it."""
        result = self.record.result
        if self.record.side == "heuristic":
            return self.gap[1] == 0
        return bool(result and result.status in ("optimal", "infeasible") and not self.contradicted)

    @property
    def seconds(self) -> float:
        """A run that failed is charged its whole time limit."""
        result = self.record.result
        side = result and (result.exact if self.record.side == "exact" else result.heuristic)
        if side and self.record.outcome == "finished":
            return side.seconds
        return min(float(self.record.limits.get("time_limit", 0)), _LONGEST_CHARGE)


_LONGEST_CHARGE = 1e6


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
            PlannedRun(r.key, r.experiment, r.family, r.instance, r.setting)
            for r in records.values()
            if r.key not in planned
        ]
    records = {k: r for k, r in records.items() if k not in planned or r.answers(planned[k])}
    current = {run.key: None for runs in plans.values() for run in runs}
    if missing := len(current.keys() - records.keys()):
        evidence.notes.append(f"{counted(missing, 'run')} still to do; `gapless bench` resumes")
    if stale := len(records.keys() - current.keys()):
        evidence.notes.append(f"{counted(stale, 'run')} with earlier settings, not counted")
    by_question = defaultdict(list)
    for record in (records[key] for key in current if key in records):
        by_question[record.question].append(record)
    contradicted: set[str] = set()
    optima = {
        question: _optimum(runs, contradicted, evidence.conflicts)
        for question, runs in by_question.items()
    }
    for suite, runs in plans.items():
        for run in (run for run in runs if run.key in records):
            record = records[run.key]
            name = f"{suite}: {run.experiment}" if len(plans) > 1 else run.experiment
            trial = Trial(run, record, optima[record.question], run.key in contradicted)
            evidence.experiments[name].append(trial)
    return evidence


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


def _optimum(records: list[RunRecord], contradicted: set[str], conflicts: list[str]) -> Optimum:
    results: list[tuple[RunRecord, Result]] = [(r, r.result) for r in records if r.result]
    if not results:
        return Optimum(None, None, False, None)
    sign = 1 if results[0][1].sense == "max" else -1
    found = [(result.value, run.solver) for run, result in results if result.value is not None]
    best, finder = max(found, key=lambda pair: sign * pair[0], default=(None, ""))
    bounds, infeasible = [], False
    for record, result in results:
        bound = result.exact.bound if result.exact else None
        if result.status == "optimal":
            bound = result.value
        denies = result.status == "infeasible"
        if best is not None and (
            denies or (bound is not None and sign * (best - bound) > tolerance(best, bound))
        ):
            claim = "infeasible" if denies else f"{result.status} with bound {bound:.10g}"
            conflicts.append(
                f"{record.instance}: {record.solver} says {claim}, but {finder} found {best:.10g}"
            )
            contradicted.add(record.key)
        else:
            bounds += [] if bound is None else [bound]
            infeasible |= denies
    size = results[0][1].provenance.get("size")
    tightest = min(bounds, key=lambda bound: sign * bound, default=None)
    return Optimum(best, tightest, infeasible, size if isinstance(size, int) else None)
