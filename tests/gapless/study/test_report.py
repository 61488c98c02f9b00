import csv
import io
import json

import pytest

import gapless


def line(instance, side, value, bound=None, solver=None):
    solver = solver or side
    run = {"solver": solver, "value": value, "seconds": 0.09, "solution": {}, "bound": bound}
    result = {"problem": "coloring", "sense": "min", "heuristic": None, "exact": None, "gap": None}
    result |= {side: run, "status": "optimal" if value == bound else "feasible"}
    return {
        **{"format": 1, "key": instance + solver, "question": instance, "hash": instance},
        **{"experiment": "<b>", "family": "=all", "instance": instance, "side": side},
        **{"solver": solver, "outcome": "finished" if value else "crashed"},
        **{"limits": {"time_limit": 0.09}, "result": result if value else None},
    }


@pytest.fixture
def study(file):
    return lambda *runs: file("".join(json.dumps(r) + "\n" for r in runs), "runs.jsonl").parent


def figures(folder):
    row = next(csv.DictReader(io.StringIO(gapless.report(folder).to_csv())))
    return {name: float(value) for name, value in list(row.items())[4:]}


def test_unproven_instances_and_failed_runs_count(study):
    folder = study(
        *(line("hit", "heuristic", 4), line("hit", "exact", 4, 4)),
        *(line("miss", "heuristic", 5), line("miss", "exact", 4, 4)),
        *(line("open", "heuristic", 10), line("open", "exact", 10, 6)),
        *(line("crash", "heuristic", None), line("crash", "exact", 4, 4)),
    )
    found = figures(folder)
    assert (found["instances"], found["proven"], found["failed"]) == (4, 3, 1)
    assert (found["miss_rate_low"], found["miss_rate_high"]) == (0.5, 0.75)
    assert (found["mean_gap_low"], found["mean_gap_high"]) == pytest.approx(
        (1.25 / 4, (1.25 + 4 / 6) / 4)
    )
    # Wilson's limits for 2 of 4 and for 3 of 4.
    assert (found["confidence_low"], found["confidence_high"]) == pytest.approx(
        (0.15, 0.9544), 1e-3
    )
    assert found["seconds"] == pytest.approx(0.09)


def test_a_false_optimum_is_flagged_and_not_believed(study):
    folder = study(line("a", "heuristic", 3), line("a", "exact", 4, 4))
    assert "CONFLICT: a: exact says optimal with bound 4, but heuristic found 3" in str(
        gapless.report(folder)
    )
    assert figures(folder)["proven"] == 0


def test_every_format_is_written_and_names_stay_text(study, cli):
    folder = study(line("a", "heuristic", 5), line("a", "exact", 4, 4))
    assert "100.0%" in cli("report", folder).out
    files = {path.name: path.read_bytes() for path in (folder / "report").iterdir()}
    assert b"&lt;b&gt;" in files["report.html"]
    assert b"<b>" not in files["report.html"] + files["summary.md"] + files["summary.tex"]
    assert b"data:image/png" in files["report.html"]
    assert b"'=all" in files["summary.csv"]
    assert files["1-b.png"].startswith(b"\x89PNG")


def test_sets_of_options_get_their_own_rows(study):
    runs = [line(k, "heuristic", 4) | {"setting": f"size={k}"} for k in ("3", "4")]
    rows = csv.DictReader(io.StringIO(gapless.report(study(*runs)).to_csv()))
    assert [(row["family"], row["instances"]) for row in rows] == [
        ("size=3", "1"),
        ("size=4", "1"),
        ("all", "2"),
    ]


def test_a_later_format_is_refused(study, cli):
    outcome = cli("report", study(line("a", "exact", 4, 4) | {"format": 99}))
    assert (outcome.status, "format 99" in outcome.err) == (2, True)
