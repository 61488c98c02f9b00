"""A report's tables: rounded for people, and in full for programs."""

from collections.abc import Iterator, Sequence

from gapless.render.blocks import Block, Grid
from gapless.render.summary import duration
from gapless.study.evidence import Evidence, Trial
from gapless.study.statistics import SHIFT_SECONDS, Summary, by_solver, grouped, summarize

_MOST_FAMILIES = 40
_MOST_FAILURES = 10

LEGEND = (
    "Gaps are relative to the optimum. A range 'a to b' allows for unproven instances; a run "
    "without a solution has a gap of 100%. The interval is Wilson's, at 95%. Times are geometric "
    f"means, shifted by {duration(SHIFT_SECONDS)}."
)


def warnings(evidence: Evidence) -> list[Block]:
    failures = {
        f"{t.record.outcome}: {t.record.solver} on {t.place.instance}: {t.record.error}": None
        for trials in evidence.experiments.values()
        for t in trials
        if t.record.outcome != "finished"
    }
    lines = [f"CONFLICT: {conflict}" for conflict in evidence.conflicts]
    lines += list(failures)[:_MOST_FAILURES]
    if len(failures) > _MOST_FAILURES:
        lines.append(f"and {len(failures) - _MOST_FAILURES:,} more runs that failed")
    return [*lines, *(f"note: {note}" for note in evidence.damage + evidence.notes)]


def experiment_tables(name: str, trials: Sequence[Trial]) -> list[Block]:
    heuristics = [
        _heuristic_row(family, solver, summarize(group))
        for family, solver, group in _groups(trials, "heuristic", _MOST_FAMILIES)
    ]
    exact = [
        [solver, summary.instances, summary.solved, summary.failed, duration(summary.seconds)]
        for solver, group in by_solver(trials, "exact").items()
        for summary in [summarize(group)]
    ]
    header = ["instances", "heuristic", "runs", "proven", "misses", "interval", "mean gap"]
    grids = [
        Grid(f"{name}: heuristics", [*header, "worst gap", "time"], heuristics),
        Grid(f"{name}: exact solvers", ["solver", "runs", "proven", "failed", "time"], exact),
    ]
    return [grid for grid in grids if grid.rows]


def summary_grid(evidence: Evidence) -> Grid:
    rows = [
        [name, family, side, solver, *summarize(group)]
        for name, trials in evidence.experiments.items()
        for side in ("heuristic", "exact")
        for family, solver, group in _groups(trials, side, len(trials))
    ]
    return Grid("", ["experiment", "family", "side", "solver", *Summary._fields], rows)


def trial_grid(evidence: Evidence) -> Grid:
    header = "experiment instance setting question size side solver outcome value best bound"
    rows = [
        [
            *(name, t.place.instance, t.place.setting, t.record.question, t.optimum.size),
            *(t.record.side, t.record.solver, t.record.outcome),
            *(t.value, t.optimum.best, t.optimum.bound, *t.gap, t.seconds, t.contradicted),
        ]
        for name, trials in evidence.experiments.items()
        for t in trials
    ]
    return Grid("", [*header.split(), "gap_low", "gap_high", "seconds", "contradicted"], rows)


def _groups(
    trials: Sequence[Trial], side: str, most: int
) -> Iterator[tuple[str, str, list[Trial]]]:
    """Each solver's trials by family and by setting, unless those are too many, and then all."""
    for solver, group in by_solver(trials, side).items():
        families = grouped(group, lambda trial: trial.place.family)
        settings = grouped(group, lambda trial: trial.place.setting or "default options")
        splits = [split for split in (families, settings) if len(split) > 1]
        for split in splits:
            if len(split) <= most:
                yield from ((name, solver, some) for name, some in split.items())
        yield "all" if splits else next(iter(families)), solver, group


def _heuristic_row(family: str, solver: str, summary: Summary) -> list[object]:
    return [
        *(family, solver, summary.instances, summary.proven),
        _percent(summary.miss_rate_low, summary.miss_rate_high, 1),
        f"[{summary.confidence_low:.0%}, {summary.confidence_high:.0%}]",
        _percent(summary.mean_gap_low, summary.mean_gap_high, 2),
        _percent(summary.worst_gap_low, summary.worst_gap_high, 2),
        duration(summary.seconds),
    ]


def _percent(low: float, high: float, digits: int) -> str:
    return " to ".join(dict.fromkeys(f"{end:.{digits}%}" for end in (low, high)))
