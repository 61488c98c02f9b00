"""How the runs were made: machines, versions, limits and the solvers' full names."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from gapless.core.errors import listed
from gapless.render.blocks import Grid
from gapless.study.reporting.findings import Findings
from gapless.study.trial import Trial

_UNKNOWN = "not recorded"


def setup_tables(experiments: Sequence[Findings]) -> list[Grid]:
    records = {t.record.key: t.record for findings in experiments for t in findings.trials}
    environments = [record.environment for record in records.values() if record.environment]
    machines = Counter(
        (
            str(each.get("cpu", _UNKNOWN)),
            str(each.get("system", _UNKNOWN)),
            str(each.get("cores", _UNKNOWN)),
            _size(each.get("memory")),
        )
        for each in environments
    )
    versions: dict[str, dict[str, None]] = {}
    for each in environments:
        if isinstance(each.get("versions"), dict):
            for package, version in each["versions"].items():
                versions.setdefault(package, {})[str(version)] = None
    tables = [
        Grid(
            "Machines",
            ["processor", "system", "cores", "memory", "runs"],
            [[*machine, runs] for machine, runs in machines.items()],
            labels=2,
        ),
        Grid("Versions", ["package", "version"], [[p, listed(v)] for p, v in versions.items()], 2),
        Grid(
            "Limits of a run",
            ["experiment", "time", "memory", "threads", "seeds"],
            [_limits(findings) for findings in experiments],
        ),
        Grid("Solvers", ["name", "full name", "parameters"], _solvers(experiments), labels=3),
    ]
    return [table for table in tables if table.rows]


def _limits(findings: Findings) -> list[str]:
    def each(name: str) -> list[object]:
        limits = (_limit(trial, name) for trial in findings.trials)
        return [limit for limit in limits if limit is not None] or [_UNKNOWN]

    times = (f"{t.time_limit:g} s" if t.time_limit < 1e300 else "none" for t in findings.trials)
    columns: list[Iterable[object]] = [times, map(_size, each("memory_limit"))]
    columns += [each("workers"), each("seed")]
    return [findings.name, *(listed(dict.fromkeys(map(str, column)), 5) for column in columns)]


def _limit(trial: Trial, name: str) -> object:
    """A limit that the suite left open is in the result, as the run got it, unless that failed."""
    options = trial.record.result.options if trial.record.result else {}
    return trial.record.limits.get(name, options.get(name))


def _solvers(experiments: Sequence[Findings]) -> list[list[str]]:
    rows: dict[tuple[str, str, str], None] = {}
    for sample in (sample for findings in experiments for sample in findings.samples):
        parameters = next((trial.run.parameters for trial in sample.trials if trial.run), {})
        spelled = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in parameters.items())
        rows[sample.name, sample.trials[0].record.solver, ", ".join(spelled)] = None
    return [list(row) for row in rows]


def _size(memory: object) -> str:
    return f"{memory / 2**30:.3g} GiB" if isinstance(memory, int | float) else _UNKNOWN
