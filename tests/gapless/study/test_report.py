import csv
import gc
import io
import json
import math
import os
import random
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import binomtest, wilcoxon

import gapless
from gapless.study.reporting.comparisons import holm
from gapless.study.reporting.figures import experiment_plots
from gapless.study.reporting.statistics import wilson_interval

CRASH = object()


def line(instance, side, value, bound=None, solver=None, seed=0, sense="min", run=(), **fields):
    solver = solver or side
    run = {
        "solver": solver,
        "value": value,
        "seconds": 0.09,
        "solution": {},
        "bound": bound,
    } | dict(run)
    status = "unknown" if value is None else "optimal" if value == bound else "feasible"
    result = {"problem": "coloring", "sense": sense, "heuristic": None, "exact": None, "gap": None}
    result |= {side: run, "status": fields.pop("status", status)}
    result["provenance"] = {"size": fields.pop("size", 5)}
    return {
        **{"format": 2, "key": f"{instance} {solver} {seed}", "question": instance},
        **{"experiment": "<b>", "family": "=all", "instance": instance, "hash": instance},
        **{"side": side, "solver": solver, "outcome": "crashed" if value is CRASH else "finished"},
        **{"limits": {"time_limit": 10, "seed": seed}},
        "result": None if value is CRASH else result,
    } | fields


def quick(instance, value, solver=None, **fields):
    return line(instance, "heuristic", value, solver=solver, **fields)


def proof(instance, value, **fields):
    return line(instance, "exact", value, value, **fields)


@pytest.fixture
def study(file):
    return lambda *runs: file("".join(json.dumps(r) + "\n" for r in runs), "runs.jsonl").parent


def figures(folder):
    row = next(csv.DictReader(io.StringIO(gapless.report(folder).to_csv())))
    return {name: float(value) if value else None for name, value in list(row.items())[4:]}


def instance_rows(folder):
    table = gapless.report(folder).to_markdown().partition("by instance")[2].split("\n\n")[1]
    return [row.replace("\\", "")[2:-2].split(" | ") for row in table.splitlines()[2:]]


def test_unproven_instances_and_failed_runs_count(study):
    folder = study(
        *(quick("hit", 4), proof("hit", 4), quick("miss", 5), proof("miss", 4)),
        *(
            quick("open", 10),
            line("open", "exact", 10, 6),
            quick("crash", CRASH),
            proof("crash", 4),
        ),
    )
    found = figures(folder)
    assert [found[name] for name in ("instances", "proven", "failed", "with_gap")] == [4, 3, 1, 3]
    assert (found["miss_rate_low"], found["miss_rate_high"]) == (0.5, 0.75)
    assert found["mean_gap_low"] == pytest.approx(0.25 / 3)
    assert found["mean_gap_high"] == pytest.approx((0.25 + 4 / 6) / 3)
    # Wilson's limits for 2 of 4 and for 3 of 4.
    assert found["confidence_low"] == pytest.approx(0.15, 1e-3)
    assert found["confidence_high"] == pytest.approx(0.9544, 1e-3)
    assert found["seconds"] == pytest.approx((0.1**3 * 10.01) ** 0.25 - 0.01)
    assert "(3 of 4 runs)" in gapless.report(folder).to_markdown()


@pytest.mark.parametrize(
    "other", [line("a", "exact", CRASH), line("a", "exact", None, status="infeasible")]
)
def test_a_failed_run_is_never_possibly_optimal(study, other):
    folder = study(quick("a", CRASH), other)
    found = figures(folder)
    assert (found["failed"], found["solved"], found["miss_rate_low"]) == (1, 0, 1)
    assert found["mean_gap_low"] is None
    assert "failed" in instance_rows(folder)[0]
    gapless.report(folder, folder / "out")


def test_no_solution_is_right_where_none_exists(study):
    found = figures(study(quick("a", None), line("a", "exact", None, status="infeasible")))
    assert (found["solved"], found["miss_rate_high"], found["mean_gap_high"]) == (1, 0, 0)


def test_an_optimum_of_0_leaves_the_absolute_gap(study):
    folder = study(quick("a", 3), proof("a", 0), quick("b", 7), proof("b", 5))
    found = figures(folder)
    assert (found["mean_gap_low"], found["with_gap"], found["miss_rate_low"]) == (0.4, 1, 1)
    assert found["mean_absolute_gap_low"] == found["mean_absolute_gap_high"] == 2.5
    assert "absolute gap" in gapless.report(folder).to_markdown()


@pytest.mark.parametrize(
    ("sense", "values", "gap"),
    [("min", (17, 1), [16, None]), ("max", (3, 4), [0.25, 1]), ("min", (-3, -4), [0.25, 1])],
)
def test_without_a_bound_the_gap_starts_at_the_best_value(study, sense, values, gap):
    found = figures(study(*(quick("a", each, str(each), sense=sense) for each in values)))
    assert [found["mean_gap_low"], found["mean_gap_high"]] == gap
    assert found["mean_absolute_gap_high"] is None


def test_a_false_optimum_is_flagged_and_not_believed(study):
    folder = study(quick("a", 3), proof("a", 4))
    assert "CONFLICT: a: exact says optimal with bound 4, but heuristic found 3" in str(
        gapless.report(folder)
    )
    assert figures(folder)["proven"] == 0
    assert "refuted" in instance_rows(folder)[0]


def test_wilsons_interval_is_scipys():
    for misses in range(8):
        expected = binomtest(misses, 7).proportion_ci(method="wilson")
        assert wilson_interval(misses / 7, 7) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("setting", ["", "seed={}"], ids=["repeats", "seeds of format 1"])
def test_repeating_a_deterministic_heuristic_changes_no_interval_and_no_test(study, setting):
    def report(seeds):
        runs = [proof(f"i{n}", 10) for n in range(9)] + [
            quick(f"i{n}", 10 + n % step, f"h{step}", seed=seed, setting=setting.format(seed))
            for n in range(9)
            for step in (2, 5)
            for seed in range(seeds)
        ]
        found = figures(folder := study(*runs))
        counts = [found.pop(name) for name in ("runs", "solved", "with_gap")]
        return found, gapless.report(folder).comparisons(), counts

    once, thrice = report(1), report(3)
    assert thrice[0] == pytest.approx(once[0])
    assert thrice[1].equals(once[1])
    assert (once[0]["instances"], once[2], thrice[2]) == (9, [9, 5, 9], [27, 15, 27])


def test_pairs_are_tested_by_scipy_and_corrected_by_holm(study):
    draw = random.Random(0)
    optima = [draw.uniform(1, 1000) for _ in range(20)]
    gaps = {
        name: [draw.uniform(0, most) for _ in optima]
        for name, most in zip("abc", (1, 2, 3), strict=True)
    }
    runs = [proof(str(n), optimum) for n, optimum in enumerate(optima)]
    for name, each in gaps.items():
        runs += [quick(str(n), optima[n] * (1 + gap), name) for n, gap in enumerate(each)]
    pairs = gapless.report(study(*runs)).comparisons()
    assert list(pairs.solver + pairs.against) == ["ab", "ac", "bc"]
    for pair in pairs.itertuples():
        first, second = np.array(gaps[pair.solver]), np.array(gaps[pair.against])
        assert (pair.wins, pair.ties, pair.losses) == (sum(first < second), 0, sum(first > second))
        assert pair.p_value == pytest.approx(wilcoxon(first, second).pvalue)
    assert list(pairs.p_holm) == holm(list(pairs.p_value))


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([0.6, 0.01, 0.01]) == pytest.approx([0.6, 0.03, 0.03])
    assert holm([0.7, 0.8]) == [1, 1]


def test_a_failure_loses_to_any_solution_and_ties_with_a_failure(study):
    values = {"x": (99, CRASH), "y": (CRASH, None), "z": (5, 5), "w": (6, 5)}
    runs = [quick(n, v, s) for n, both in values.items() for s, v in zip("ab", both, strict=True)]
    (pair,) = gapless.report(study(*runs)).comparisons().itertuples()
    assert (pair.wins, pair.ties, pair.losses) == (1, 2, 1)


def test_exact_solvers_are_paired_by_their_time_to_a_proof(study):
    slow = {"solver": "slow", "run": {"seconds": 2}}
    runs = [proof("a", 4), proof("a", 4, **slow), line("b", "exact", 4, 3), proof("b", 4, **slow)]
    (pair,) = gapless.report(study(*runs)).comparisons().itertuples()
    assert (pair.criterion, pair.wins, pair.losses) == ("time to proof", 1, 1)


def test_primal_integral_and_time_to_target(study):
    traced = {"seconds": 9, "trace": [[1, 200, None], [3, 101, None], [7, 100, None]]}
    bounds = {"seconds": 4, "trace": [[1, None, 50], [2, 100, 50], [4, 100, 100]]}
    folder = study(
        quick("a", 100, "traced", run=traced),
        quick("a", 125, "untraced", run={"seconds": 2}),
        quick("a", CRASH, "failed"),
        proof("a", 100, run=bounds),
    )
    runs = gapless.report(folder).runs()
    assert list(runs.primal_integral) == pytest.approx([1 + 2 / 2 + 4 / 101, 2 + 8 / 5, 10, 2])
    assert list(runs.time_to_target.fillna(-1)) == [7, -1, -1, 2]
    assert gapless.report(folder, target=0.01).runs().time_to_target[0] == 3
    with pytest.raises(gapless.InputError, match="target"):
        gapless.report(folder, target=-1)


def plots(folder):
    return experiment_plots(gapless.report(folder).experiments[0])


def test_the_anytime_curve_weighs_instances_and_not_runs(study):
    runs = [quick("a", 4, seed=seed, run={"seconds": 1}) for seed in range(3)]
    (curve,) = plots(study(*runs, quick("b", 4, run={"seconds": 2})))["anytime"].curves
    assert list(zip(curve.x, curve.y, strict=True))[1:3] == [(1, 0.5), (2, 0)]


def test_only_the_sizes_of_one_generator_are_joined(study):
    sizes = {"g:n=1": 1, "g:n=2": 2, "s:of=x,n=3": 3, "s:of=y,n=4": 4, "a.col": 5, "b.col": 6}
    sizes |= {"h:n=7,p=0.1": 7, "h:n=7,p=0.5": 7, "h:n=8,p=0.5": 8}
    folder = study(*(quick(name, 4, family=name, size=size) for name, size in sizes.items()))
    (curve,) = plots(folder)["size"].curves
    assert [pair for pair in pairwise(curve.x) if not math.isnan(sum(pair))] == [(1, 2)]
    assert sorted(size for size in curve.x if size > 0) == list(sizes.values())


def test_the_table_by_instance(study):
    runs = [proof("p", 5), line("q", "exact", 8, 4)]
    values = {("p", "a"): (5, 9), ("p", "b"): (6, 6), ("q", "a"): (8, CRASH), ("q", "b"): (10, 10)}
    for (instance, solver), both in values.items():
        runs += [quick(instance, value, solver, seed=seed) for seed, value in enumerate(both)]
    assert [" | ".join(row) for row in instance_rows(study(*runs))] == [
        "p | 5 | **5** | 7.00 ± 2.83 | 40.00 | 0.090 | 6 | **6.00 ± 0.00** | 20.00 | 0.090 | 0.090",
        "q | [4, 8] | **8** | 8.00 (1/2) | ≥ 0.00 | 5.045 | "
        "10 | **10.00 ± 0.00** | ≥ 25.00 | 0.090 | 0.090",
    ]


def with_known(folder, best, bound):
    names = ("key", "experiment", "family", "instance")
    known = {"setting": "", "known": {"source": "best.csv", "best": best, "bound": bound}}
    lines = map(json.loads, (folder / "runs.jsonl").read_text().splitlines())
    plan = {"format": 2, "runs": [{name: run[name] for name in names} | known for run in lines]}
    (folder / "plans").mkdir(exist_ok=True)
    (folder / "plans" / "suite.json").write_text(json.dumps(plan))
    return folder


@pytest.mark.parametrize(
    ("known", "optimum", "conflict"),
    [
        ((5, 5), "5.0000†", None),
        ((6, None), "[4.0000, 6.0000]†", None),
        ((9, 2), "[4.0000, 7.1234]", None),
        ((7.12, 7.12), "7.1234†", None),
        ((8, 8), "[4.0000, 7.1234]", "a: best.csv gives the bound 8, but heuristic found 7.1234"),
        ((3, 3), "[4.0000, 7.1234]", "a: best.csv gives the value 3, but a run proved the bound 4"),
    ],
)
def test_known_values_tighten_the_optimum_unless_a_run_contradicts(study, known, optimum, conflict):
    folder = with_known(study(quick("a", 7.1234), line("a", "exact", 8, 4)), *known)
    assert gapless.report(folder).conflicts == ([conflict] if conflict else [])
    assert instance_rows(folder)[0][1] == optimum
    assert (figures(folder)["proven"], figures(folder)["known"]) == (0, optimum[0] != "[")


@pytest.mark.parametrize(
    ("value", "bound", "missed"), [(0.46, None, 1), (0.4999, None, 0), (0.46, 0.46, 0)]
)
def test_a_round_known_optimum_hides_no_gap(study, value, bound, missed):
    runs = quick("a", value, sense="max"), line("a", "exact", value, bound, sense="max")
    folder = with_known(study(*runs), 0.5, 0.5)
    assert not gapless.report(folder).conflicts
    assert figures(folder)["miss_rate_low"] == missed


def test_repeats_that_miss_an_optimum_of_0_show_no_gap_of_0(study):
    folder = study(quick("a", 0), quick("a", 4, seed=1), proof("a", 0))
    assert instance_rows(folder)[0][3:5] == ["2.00 ± 2.83", "\N{EN DASH}"]


def test_a_conflict_calls_solvers_by_their_short_names(study):
    folder = study(quick("a", 3, label="SA"), proof("a", 4, label="Theirs"))
    assert gapless.report(folder).conflicts == [
        "a: Theirs says optimal with bound 4, but SA found 3"
    ]


def test_one_solvers_failures_do_not_hide_anothers(study):
    runs = [quick(str(n), CRASH, "often", error=f"fault {n}") for n in range(12)]
    text = str(gapless.report(study(*runs, quick("0", CRASH, "once", error="its own"))))
    assert "often on 0: fault 0 (and 11 more runs)" in text
    assert "once on 0: its own" in text


def test_a_failed_run_leaves_the_limits_as_they_are(study):
    finished = quick("a", 3)
    finished["result"]["options"] = {"memory_limit": 2**30}
    assert "<td>1 GiB</td>" in gapless.report(study(finished, quick("b", CRASH))).to_html()


def test_a_figure_that_is_now_left_out_does_not_stay(study):
    folder = study(quick("a", 4), proof("a", 4))
    gapless.report(folder, folder)
    assert len(list(folder.glob("1-b-cactus.*"))) == 2
    gapless.report(study(quick("a", 4)), folder)
    assert not list(folder.glob("1-b-cactus.*"))


def test_single_files_are_not_summed_up_as_families(study):
    runs = [
        quick(name, 4, family=name, setting=f"size={size}", key=name + size, question=name + size)
        for name in "abc"
        for size in "12"
    ]
    table = gapless.report(study(*runs)).to_markdown().split("\n\n")[1]
    assert [row.split()[1] for row in table.splitlines()[2:]] == ["size=1", "size=2", "all"]


def test_a_line_that_the_quick_parser_refuses_is_still_read(study):
    name = os.fsdecode(b"caf\xe9.col")
    report = gapless.report(study(quick(name, 4), quick("b", 2**70)))
    assert [trial.value for trial in report.experiments[0].trials] == [4, 2**70]


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999"])
def test_a_line_with_a_value_that_is_not_finite_is_damaged(study, number):
    runs = study(quick("a", 4), quick("b", 777)) / "runs.jsonl"
    runs.write_text(runs.read_text().replace("777", number))
    assert "1 damaged line" in str(gapless.report(runs.parent))


def test_a_report_leaves_the_garbage_collector_running(study):
    str(gapless.report(study(quick("a", 4))))
    assert gc.isenabled()


def test_a_large_whole_number_is_at_the_target_only_if_equal(study):
    runs = gapless.report(study(quick("a", 2**60 + 2), proof("a", 2**60 + 1))).runs()
    assert list(runs.time_to_target.isna()) == [True, False]


def test_the_runs_as_a_frame(study):
    run = {"parameters": {"temperature": 0.5, "size": 3}}
    folder = study(
        quick("a", 7, run=run, label="SA"), quick("a", CRASH, seed=1, label="SA"), proof("a", 5)
    )
    runs = gapless.report(folder).runs()
    assert (list(runs.solver), list(runs.seed)) == (["SA", "SA", "exact"], [0, 1, 0])
    assert list(runs.gap_low.fillna(-1)) == [0.4, -1, 0]
    assert list(runs.temperature[:2]) == [0.5, 0.5]
    assert (runs["size"][0], runs.parameter_size[0]) == (5, 3)


def test_every_format_is_written_and_names_stay_text(study, cli):
    machine = {"environment": {"cpu": "<b>Zen", "cores": 3, "versions": {"numba": "0.61.9"}}}
    folder = study(quick("a", 5, "<b>", **machine), proof("a", 4))
    assert "25.00%" in cli("report", folder, "--target", "0.3").out
    files = {path.name: path.read_bytes() for path in (folder / "report").iterdir()}
    for text in (b"&lt;b&gt;Zen", b"0.61.9", b"10 s", b"data:image/png", b"within 30%"):
        assert text in files["report.html"]
    documents = [files[name] for name in files if name.endswith((".html", ".md", ".tex"))]
    assert len(documents) == 6
    assert b"<b>" not in b"".join(documents)
    assert b"'=all" in files["summary.csv"]
    assert files["1-b.png"].startswith(b"\x89PNG")
    for name in ("gaps", "anytime", "time-to-target", "cactus", "profile"):
        assert files[f"1-b-{name}.png"].startswith(b"\x89PNG")
        assert files[f"1-b-{name}.pdf"].startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_latex_compiles_with_any_names_and_with_long_and_wide_tables(study):
    names = [
        "東京",
        "Москва",
        "Łódź ą ế ệ",
        "a#b%c$d~e^f\\g{h}_&",
        '[*]--<|"`',
        "\u03b1≥1",
        "x" * 99,
    ]
    runs = [
        quick(f"{name}{n}", -n - len(solver), solver, experiment="名前 & 100%")
        for name in names
        for n in range(12)
        for solver in [*names[:4], "दिल", "_x"]
    ]
    folder = study(*runs)
    gapless.report(folder, folder)
    (folder / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
        r"\input{summary}\input{instances}\end{document}"
    )
    for name in ("report", "paper"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout[-2000:]
        assert b"Float too large" not in done.stdout
        assert b"Missing character" not in (folder / f"{name}.log").read_bytes()
    assert r"\otherscript{東京}{U+6771 U+4EAC}" in (folder / "instances.tex").read_text("utf-8")


def test_sets_of_options_get_their_own_rows(study):
    runs = [quick(size, 4, setting=f"size={size}") for size in ("3", "4")]
    rows = csv.DictReader(io.StringIO(gapless.report(study(*runs)).to_csv()))
    assert [(row["family"], row["instances"]) for row in rows] == [
        ("size=3", "1"),
        ("size=4", "1"),
        ("all", "2"),
    ]


def test_a_later_format_is_refused(study, cli):
    outcome = cli("report", study(proof("a", 4) | {"format": 99}))
    assert (outcome.status, "format 99" in outcome.err) == (2, True)
