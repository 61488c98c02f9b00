"""The tables that sum up an experiment, rounded for people, and the notes that go with them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from gapless.core.errors import counted
from gapless.render.blocks import Block, Grid
from gapless.render.overview import duration, span
from gapless.study.evidence import Evidence
from gapless.study.reporting.comparisons import Comparison
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.samples import grouped
from gapless.study.reporting.statistics import SHIFT_SECONDS, Summary
from gapless.study.trial import Trial

_MOST_FAILURES = 10
# All pairs of eight solvers. A longer table is cut down to the pairs of the best one.
_MOST_PAIRS = 28

LEGEND = (
    "Gaps are relative to the optimum. A range allows for unproven instances. A run that failed or "
    "found no solution is a miss, and has no gap. An instance counts once, however often it was "
    "repeated. The interval of the miss rate is Wilson's, at 95%. Times are geometric means, "
    f"shifted by {SHIFT_SECONDS * 1000:g} ms."
)


def warnings(evidence: Evidence) -> list[Block]:
    failed = (t for trials in evidence.experiments.values() for t in trials if t.failed)
    failures = list(grouped(failed, lambda trial: (trial.solver, trial.record.outcome)).values())
    lines = [f"CONFLICT: {conflict}" for conflict in evidence.conflicts]
    lines += map(_failure, failures[:_MOST_FAILURES])
    if untold := sum(map(len, failures[_MOST_FAILURES:])):
        lines.append(f"and {counted(untold, 'more failure')}")
    return [*lines, *(f"note: {note}" for note in evidence.damage + evidence.notes)]


def _failure(trials: Sequence[Trial]) -> str:
    """One line for a solver's runs that failed in one way, lest they crowd out another's."""
    first, *others = trials
    line = f"{first.record.outcome}: {first.solver} on {first.place.instance}: {first.record.error}"
    return f"{line} (and {counted(len(others), 'more run')})" if others else line


def summary_tables(findings: Findings) -> list[Grid]:
    tables = [_heuristics(findings), _exact_solvers(findings), _anytime(findings)]
    for side in ("heuristic", "exact"):
        pairs = [each for each in findings.comparisons if each.side == side]
        tables += [_comparisons(findings.name, pairs)] if pairs else []
    return [table for table in tables if table.rows]


def _heuristics(findings: Findings) -> Grid:
    # Where the optimum may be 0, the relative gap alone does not tell how far off a heuristic is.
    may_be_zero = any(
        trial.gap and trial.optimum.bound is not None and None in trial.gap.relative
        for sample in findings.heuristics
        for trial in sample.trials
    )
    repeated = any(sample.is_repeated for sample in findings.heuristics)
    rows = [
        {
            "family": family,
            "heuristic": sample.solver,
            "instances": summary.instances,
            "proven": summary.proven,
            "known": summary.known if any(s.known for s in findings.summaries.values()) else None,
            "runs": summary.runs if repeated else None,
            "failed": summary.failed,
            "misses": span(summary.miss_rate_low, summary.miss_rate_high, "{:.1%}"),
            "interval": f"[{summary.confidence_low:.1%}, {summary.confidence_high:.1%}]",
            "mean gap": _mean_gap(summary),
            "worst gap": _gap(summary.worst_gap_low, summary.worst_gap_high),
            "absolute gap": _absolute_gap(summary) if may_be_zero else None,
            "time": duration(summary.seconds),
        }
        for sample in findings.heuristics
        for family, summary in findings.breakdown(sample, brief=True)
    ]
    return _table(f"{findings.name}: heuristics", rows, labels=2)


def _exact_solvers(findings: Findings) -> Grid:
    summaries = {sample.solver: findings.summaries[sample] for sample in findings.exact}
    rows = [
        {
            "solver": solver,
            "runs": summary.runs,
            "proven": summary.solved,
            "failed": summary.failed,
            "time": duration(summary.seconds),
        }
        for solver, summary in summaries.items()
    ]
    return _table(f"{findings.name}: exact solvers", rows)


def _anytime(findings: Findings) -> Grid:
    anytime = findings.anytime
    rows = []
    for sample in anytime.samples:
        median = anytime.median_time_to_target(sample)
        reached = sample.share(lambda trial: anytime.time_to_target(trial) < math.inf)
        rows.append(
            {
                "solver": sample.name,
                "mean primal integral": duration(sample.mean(anytime.primal_integral) or 0),
                "reached the target": f"{reached:.1%}",
                "median time to target": duration(median) if median < math.inf else "not reached",
            }
        )
    title = f"primal integral over {anytime.horizon:.4g} s, and time to get {anytime.goal}"
    return _table(f"{findings.name}: {title}", rows)


def _comparisons(name: str, pairs: Sequence[Comparison]) -> Grid:
    title = f"{name}: paired by {pairs[0].criterion}, with Wilcoxon's signed-rank test"
    if len(pairs) > _MOST_PAIRS:
        leads: Counter[str] = Counter()
        for pair in pairs:
            leads.update({pair.solver: pair.wins - pair.losses})
            leads.update({pair.against: pair.losses - pair.wins})
        title += f" (the best solver's pairs; Holm's correction is for all {len(pairs)})"
        best = max(leads, key=leads.__getitem__)
        pairs = [pair for pair in pairs if best in (pair.solver, pair.against)]
    rows = [
        {
            "solver": pair.solver,
            "against": pair.against,
            "wins": pair.wins,
            "ties": pair.ties,
            "losses": pair.losses,
            "p": _probability(pair.p_value),
            "p (Holm)": _probability(pair.p_holm),
        }
        for pair in pairs
    ]
    return _table(title, rows, labels=2)


def _table(title: str, rows: Sequence[Mapping[str, object]], labels: int = 1) -> Grid:
    """A column that is None in the first row is left out."""
    header = [name for name, cell in rows[0].items() if cell is not None] if rows else []
    return Grid(title, header, [[row[name] for name in header] for row in rows], labels=labels)


def _mean_gap(summary: Summary) -> str:
    text = _gap(summary.mean_gap_low, summary.mean_gap_high)
    partial = 0 < summary.with_gap < summary.runs
    return f"{text} ({summary.with_gap} of {summary.runs} runs)" if partial else text


def _absolute_gap(summary: Summary) -> str:
    return _gap(summary.mean_absolute_gap_low, summary.mean_absolute_gap_high, "{:.4g}")


def _gap(low: float | None, high: float | None, form: str = "{:.2%}") -> str:
    return "none" if low is None else span(low, high, form)


def _probability(p: float) -> str:
    return f"{p:.4f}" if p >= 0.0001 else "< 0.0001"
