"""A report's tables in full, for programs. An empty cell is a figure that does not exist."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from gapless.core.problem import Json
from gapless.render.blocks import Grid
from gapless.study.reporting.comparisons import Comparison
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.statistics import Summary
from gapless.study.trial import Trial


def summary_grid(experiments: Sequence[Findings]) -> Grid:
    rows = [
        [findings.name, family, sample.side, sample.solver, *summary]
        for findings in experiments
        for sample in findings.samples
        for family, summary in findings.breakdown(sample)
    ]
    return Grid("", ["experiment", "family", "side", "solver", *Summary._fields], rows)


def comparison_grid(experiments: Sequence[Findings]) -> Grid:
    rows = [[findings.name, *pair] for findings in experiments for pair in findings.comparisons]
    return Grid("", ["experiment", *Comparison._fields], rows)


def instance_grid(experiments: Sequence[Findings]) -> Grid:
    records = [
        {
            "experiment": findings.name,
            "instance": trial.place.instance,
            "setting": trial.setting,
            "best_known": trial.optimum.best,
            "bound": trial.optimum.bound,
            "side": sample.side,
            "solver": sample.solver,
            "runs": len(cell.trials),
            "with_solution": len(cell.values),
            "failed": cell.failed,
            "best": cell.best,
            "mean": cell.mean,
            "deviation": cell.deviation,
            "gap_low": cell.least_gap,
            "seconds": cell.seconds,
        }
        for findings in experiments
        for trial, cells in findings.rows
        for sample, cell in cells.items()
    ]
    return _grid(records)


def run_grid(experiments: Sequence[Findings]) -> Grid:
    records = []
    for findings in experiments:
        # A failed run has no result, and so takes its solver's parameters from the others.
        parameters = {
            (trial.record.side, trial.solver): trial.run.parameters
            for trial in findings.trials
            if trial.run
        }
        for trial in findings.trials:
            record = _run(findings, trial)
            for name, value in parameters.get((trial.record.side, trial.solver), {}).items():
                record[f"parameter_{name}" if name in record else name] = value
            records.append(record)
    return _grid(records)


def _run(findings: Findings, trial: Trial) -> Json:
    result, optimum = trial.record.result, trial.optimum
    to_target = findings.anytime.time_to_target(trial)
    absolute: Sequence[float | None] = trial.gap.absolute if trial.gap else (None, None)
    return {
        "experiment": findings.name,
        "instance": trial.place.instance,
        "setting": trial.setting,
        "question": trial.record.question,
        "size": optimum.size,
        "side": trial.record.side,
        "solver": trial.solver,
        "outcome": trial.record.outcome,
        "value": trial.value,
        "best": optimum.best,
        "bound": optimum.bound,
        "gap_low": trial.least_gap,
        "gap_high": trial.greatest_gap,
        "seconds": trial.seconds,
        "contradicted": trial.contradicted,
        "family": trial.place.family,
        "full_name": trial.record.solver,
        "seed": trial.record.limits.get("seed"),
        "status": result and result.status,
        "stopped": result and result.stopped,
        "error": trial.record.error,
        "proven": optimum.proven,
        "solved": trial.solved,
        "absolute_gap_low": absolute[0],
        "absolute_gap_high": absolute[1] if optimum.bound is not None or optimum.closed else None,
        "primal_integral": findings.anytime.primal_integral(trial),
        "time_to_target": to_target if to_target < math.inf else None,
        "key": trial.record.key,
    }


def _grid(records: Sequence[dict[str, Any]]) -> Grid:
    header = list(dict.fromkeys(chain.from_iterable(records)))
    return Grid("", header, [list(map(record.get, header)) for record in records])
