"""Sweeps, repeats, short names, and suites as dicts."""

import json

import numpy as np
import pytest

import gapless
from gapless.study.plan import plan_runs
from gapless.study.suite import read_suite

MINE = """
def noisy(problem, budget, heat=1.0, steps=1):
    return [0, 0, 1, budget.seed % 2], [0, 0, 1, 1]

def prove(problem, best, budget, slack=0.0):
    best.offer(HALVES)
    best.prove(1 + slack, "range")
"""


def plan(**experiment):
    return plan_runs(read_suite({"group": {"instances": "hair_eye"} | experiment}), [], {})


@pytest.fixture(autouse=True)
def _beside_mine(study, monkeypatch):
    study.plug_in(MINE)
    monkeypatch.chdir(study.home)


def test_sweeps_and_repeats_share_one_instance_and_one_proof(study):
    experiment = {
        "instances": "noise:rows=4,cols=4",
        "heuristics": {"name": "mine.py:noisy", "label": "N", "parameters": {"heat": [1, 2]}},
        "exact": ["auto", {"name": "mine.py:prove", "parameters": {"slack": np.arange(2.0)}}],
    }
    suite = {"repeats": 3, "seed": 5, "group": experiment}
    assert gapless.bench(suite, study.out, workers=1) == (3 + 2 * 3, 0, 0)
    lines = study.lines()
    assert len({(line["hash"], line["question"]) for line in lines}) == 1
    quick = [line for line in lines if line["side"] == "heuristic"]
    assert {
        (line["label"], line["result"]["heuristic"]["parameters"]["heat"], line["limits"]["seed"])
        for line in quick
    } == {(f"N heat={heat}", heat, seed) for heat in (1, 2) for seed in (5, 6, 7)}
    assert len({line["result"]["heuristic"]["value"] for line in quick}) == 2
    own = [line["result"]["exact"] for line in lines if "prove" in line["solver"]]
    assert [exact["parameters"] for exact in own] == [{"slack": 0.0}, {"slack": 1.0}]

    experiment["heuristics"]["label"] = "T={heat}"
    assert gapless.bench(suite, study.out) == (0, 9, 0)
    planned = json.loads((study.out / "plans" / "suite.json").read_text())["runs"]
    assert {run["label"] for run in planned} == {"", "T=1", "T=2"}
    assert gapless.bench(suite | {"seed": 7}, study.out, workers=1) == (2 * 2, 3 + 2, 0)


def test_seeds_among_the_options_are_repeats():
    runs = plan(options=[{"seed": 0}, {"seed": 1}], repeats=2)
    assert [(run.side, run.setting, run.limits["seed"]) for run in runs] == [
        ("exact", "", 0),
        *(("heuristic", "", seed) for seed in range(3)),
    ]


def test_labels_tell_functions_of_one_name_apart():
    tables = [
        {"name": lambda problem: None, "label": "first"},
        {"name": lambda problem: [], "label": "second"},
    ]
    assert len({run.key for run in plan(heuristics=tables, exact=[])}) == 2


@pytest.mark.parametrize(
    ("experiment", "cause"),
    [
        ({"repeat": 3}, "no key 'repeat'.* repeats"),
        ({"repeats": 0}, "repeats"),
        ({"repeats": 2, "seed": 2**31 - 1}, "--seed must be"),
        ({"command": "./prog {instance}"}, "among the `heuristics`"),
        ({"heuristics": {"name": "mine.py:noisy", "heat": 1}}, "no key 'heat'.* parameters"),
        ({"heuristics": {"label": "x"}}, "needs a `name` or a `command`"),
        ({"heuristics": 3}, "needs a `name` or a `command`"),
        ({"heuristics": {"name": "greedy", "files": "a"}}, "only beside a `command`"),
        ({"heuristics": {"name": "mine.py:noisy", "parameters": {"heat": []}}}, "empty list"),
        ({"heuristics": {"name": "mine.py:noisy", "parameters": {"hat": 1}}}, "no parameter 'hat'"),
        (
            {
                "heuristics": {
                    "name": "mine.py:noisy",
                    "parameters": {"heat": range(999), "steps": range(999)},
                }
            },
            "998,001 solvers",
        ),
        ({"heuristics": ["greedy", {"name": "local", "label": "greedy"}]}, "two different"),
        ({"heuristics": ["greedy", {"name": "greedy", "label": "G"}]}, "listed twice"),
        ({"options": {"scheduler": "here"}}, "bench --scheduler"),
        ({"options": {"checkpoint": "a.json"}}, "keeps the checkpoints"),
        ({"options": {"start": "a.json"}}, "starts from nothing"),
    ],
)
def test_a_faulty_solver_or_option_is_refused(experiment, cause):
    with pytest.raises(gapless.InputError, match=cause):
        plan(**experiment)
