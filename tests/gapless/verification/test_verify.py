import json
import re
from contextlib import suppress
from functools import cache, reduce
from operator import getitem

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gapless
from gapless import registry
from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent

RUNS = {
    "group": ("group", "noise:rows=5,cols=5,seed=3", {}),
    "infeasible": ("group", "hair_eye", {"min_share": 0.49}),
    "frontier": ("group", "hair_eye", {"frontier": True, "max_shape": "2x3"}),
    "permutations": ("group", "noise:rows=3,cols=3", {"permutations": 9}),
    "gamma": ("group", "hair_eye", {"measure": "gamma", "ordinal": "both"}),
    "crossed": ("group", "lenses", {"rows": "age,astigmatism", "cols": "contact-lenses"}),
    "induce": ("induce", "lenses", {}),
    "witness": ("color", "max_min", {"bound": "x1,x2"}),
    "graph": ("color", "random_graph:vertices=22,seed=1", {}),
    "errors": ("color", "max_min", {"bound": "x1,x2", "colors": 2}),
    "decompose": ("decompose", "lenses", {"candidates": 2, "compare": "(age astigmatism)"}),
    "noisy": ("decompose", "lenses", {"noise": True}),
    "sets": ("sets", "lenses", {"threshold": 3}),
    "maximal": ("sets", "lenses", {"threshold": 3, "maximal": True}),
    "high": ("sets", "lenses", {"threshold": 3, "minimal_high": True}),
    "trees": ("trees", "lenses", {"threshold": 3, "kind": "u"}),
    "count": ("trees", "lenses", {"threshold": 3, "kind": "d", "count": True}),
    "lowest": ("lowest", "vote", {"size": 2, "kind": "u-tree"}),
    "ranks": ("lowest", "vote", {"size": 3, "top": 3}),
}


@cache
def stored(name):
    command, data, options = RUNS[name]
    return getattr(gapless, command)(data, workers=1, **options).to_json()


def changed(name, path, value):
    result = json.loads(stored(name))
    reduce(getitem, path[:-1], result)[path[-1]] = value
    return json.dumps(result)


@pytest.mark.parametrize("name", RUNS)
def test_a_true_result_loads_whole_and_is_established(cli, file, name):
    path = file(stored(name), "result.json")
    outcome = cli("verify", path, RUNS[name][1])
    assert outcome.status == 0, outcome.out
    assert "the engine that claimed it" not in outcome.out
    assert gapless.load_result(path).to_dict() == json.loads(stored(name))


@pytest.mark.parametrize(("solver", "other"), [("search", "exhaustive"), ("exhaustive", "search")])
def test_it_names_the_other_engine(solver, other):
    verdict = gapless.verify(gapless.group("hair_eye", exact=solver), "hair_eye")
    assert f"proven again by {other}, another engine" in str(verdict)


def test_it_admits_where_no_other_engine_can_finish():
    data = "noise:rows=18,cols=18,seed=3"
    verdict = gapless.verify(gapless.group(data), data)
    assert verdict.ok
    assert "by search, the engine that claimed it" in str(verdict)


def test_quick_runs_no_solver_and_establishes_only_witnesses(cli, file, monkeypatch):
    searched, witnessed = file(stored("group"), "a.json"), file(stored("witness"), "b.json")
    monkeypatch.setattr(Incumbent, "__init__", None)
    outcome = cli("verify", searched, RUNS["group"][1], "--quick")
    assert (outcome.status, "not checked: no solution beats" in outcome.out) == (3, True)
    assert cli("verify", witnessed, "max_min", "--quick").status == 0


def test_a_claim_that_takes_too_long_exits_with_3(cli, file):
    data = "noise:rows=20,cols=20"
    forged = relabelled(gapless.group(data, heuristic="local", exact="none").to_dict())
    outcome = cli("verify", file(forged), data, "--time-limit", 0, "--json")
    assert (outcome.status, outcome.json()["ok"]) == (3, False)


def relabelled(result):
    """The heuristic's solution, passed off as the optimum."""
    quick = result["heuristic"]
    result["exact"] = quick | {"solver": "search", "bound": quick["value"], "proof": "search"}
    result |= {"status": "optimal", "gap": {"absolute": [0, 0], "relative": [0, 0]}}
    return json.dumps(result)


@pytest.mark.parametrize(
    ("command", "data", "options"),
    [
        ("group", "mobility_erikson_ew", {}),
        ("color", "nursery_tenth", {"bound": "parents,has_nurs,form,children"}),
        ("color", "nursery_tenth", {"bound": "parents,has_nurs,form", "colors": 4}),
        ("decompose", "monk2_train", {}),
        ("lowest", "vote", {"kind": "u-tree", "size": 5}),
    ],
)
def test_a_greedy_solution_does_not_pass_as_the_optimum(cli, file, command, data, options):
    result = getattr(gapless, command)(data, exact="none", **options).to_dict()
    outcome = cli("verify", file(relabelled(result)), data)
    assert (outcome.status, "finds a solution of value" in outcome.out) == (1, True)


@pytest.mark.parametrize("keeps_heuristic", [True, False])
def test_infeasibility_is_not_taken_on_trust(cli, file, keeps_heuristic):
    result = json.loads(stored("group")) | {"status": "infeasible", "gap": None}
    result["exact"] |= {"value": None, "solution": None, "bound": None}
    result["heuristic"] = result["heuristic"] if keeps_heuristic else None
    assert cli("verify", file(json.dumps(result)), RUNS["group"][1]).status == 1


def test_a_part_must_not_beat_the_whole(cli, file):
    result = json.loads(stored("frontier"))
    worst = min(result["parts"], key=lambda part: part["exact"]["value"])
    result |= {key: worst[key] for key in ("heuristic", "exact", "gap")}
    outcome = cli("verify", file(json.dumps(result)), "hair_eye", "--quick")
    assert (outcome.status, "beats the bound" in outcome.out) == (1, True)


def test_a_rank_must_not_be_skipped(cli, file):
    result = gapless.lowest("vote", size=3, top=4).to_dict()
    del result["parts"][2]
    result["parts"][2]["title"], result["options"]["top"] = "Rank 3", 3
    assert "for rank 3" in cli("verify", file(json.dumps(result)), "vote").out


@pytest.mark.parametrize("step", [1, -1])
def test_a_count_that_agrees_with_itself_is_still_counted_again(cli, file, step):
    result = json.loads(stored("count"))
    result["count"] += step
    result["details"]["counts"]["2"] += step
    assert cli("verify", file(json.dumps(result)), "lenses").status == 1


def test_a_result_cannot_run_code_or_write_files(cli, file, tmp_path):
    plugin = file(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(problem): ...", "plugin.py")
    result = json.loads(stored("noisy"))
    result["options"] |= {"heuristic": f"{plugin}:f", "save": str(tmp_path / "saved")}
    result["heuristic"]["solver"] = f"{plugin}:f"
    cli("verify", file(json.dumps(result), "result.json"), "lenses")
    assert {path.name for path in tmp_path.iterdir()} == {"plugin.py", "result.json"}


@pytest.mark.parametrize("polls", [0, 3, 40])
@pytest.mark.parametrize("name", RUNS)
def test_what_a_stopped_run_says_is_established(name, polls, monkeypatch):
    command, data, options = RUNS[name]
    with monkeypatch.context() as patch:
        patch.setattr(registry.commands[command], "budget", lambda _: Budget(max_polls=polls))
        result = getattr(gapless, command)(data, **options)
    verdict = gapless.verify(result, data)
    assert not verdict.mismatches, verdict
    # HINT's own findings depend on where it was stopped.
    assert all("HINT gives" in line for line in verdict.unchecked), verdict


def test_a_noise_tolerant_run_cannot_claim_a_proof(cli, file):
    result = gapless.decompose("lenses", m=1).to_dict()
    result["exact"] = result["heuristic"] | {"bound": result["heuristic"]["value"]}
    result |= {"status": "optimal", "gap": {"absolute": [0, 0], "relative": [0, 0]}}
    assert "no exact side" in cli("verify", file(json.dumps(result)), "lenses").out


def test_another_input_exits_with_1(cli, file):
    assert cli("verify", file(stored("group")), "occupational_status").status == 1


def paths(node, path=()):
    """Every field, and the first and last item of every list."""
    items = {0, len(node) - 1} if isinstance(node, list) and node else ()
    keys = node if isinstance(node, dict) else items
    return [p for key in keys for p in [(*path, key), *paths(node[key], (*path, key))]]


# The story of the run, which says nothing about the problem; and what no score depends on.
NO_CLAIM = re.compile(
    r"(parts/\d+/)?(notes|options|provenance|(heuristic|exact)/(solver|parameters|seconds|proof)"
    r"|(heuristic|exact)/(trace|tasks|earlier)"
    r"|\w+/solution/(attributes|concepts)/\d+/(ordered|usual))(/.*)?"
    r"|(parts/\d+/)stopped"
)
# Lists whose order says nothing.
UNORDERED = re.compile(
    r".*/(rows|cols|colors|clique|odd_cycle|attributes|edges|values)(/\w+|/[\w-]+/\d+)?"
)


def falsehoods(place, value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        step = 1 if isinstance(value, int) else 1e-6
        return [value + step, value - step, -5 - value]
    if place.endswith("status"):
        return sorted({"optimal", "feasible", "infeasible", "unknown"} - {value})
    if isinstance(value, str):
        return [{"min": "max", "max": "min"}.get(value, value + "x")]
    if isinstance(value, list) and value:
        swapped = [] if UNORDERED.fullmatch(place) else [value[::-1]]
        return [value[:-1], [value[0], *value], *swapped]
    return []


@pytest.mark.parametrize("name", RUNS)
def test_no_single_false_field_is_established(file, name):
    true, passed, tried = json.loads(stored(name)), [], 0
    for path in paths(true):
        place, value = "/".join(map(str, path)), reduce(getitem, path, true)
        for false in [] if NO_CLAIM.fullmatch(place) else falsehoods(place, value):
            forged = changed(name, path, false)
            if json.loads(forged) != true and not still_true(place, false):
                tried += 1
                with suppress(gapless.InputError):
                    if gapless.verify(file(forged), RUNS[name][1], workers=1).ok:
                        passed.append(f"{place}: {value} -> {false}")
    assert tried > 5
    assert not passed


def still_true(place, value):
    """A result may stand in the earlier format, and to know nothing is no claim."""
    return (place.endswith("format") and value == 1) or value == "unknown"


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.data(), st.sampled_from([None, True, -1, 10**400, 0.5, "", "x", [], [[]], [0], {}]))
def test_any_result_gives_a_verdict_or_a_clear_error(file, data, value):
    name = data.draw(st.sampled_from(list(RUNS)))
    path = data.draw(st.sampled_from(paths(json.loads(stored(name)))))
    with suppress(gapless.InputError):
        assert str(gapless.verify(file(changed(name, path, value)), RUNS[name][1], quick=True))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_without_an_exact_side_is_established(name):
    command, data, options = RUNS[name]
    assert gapless.verify(gapless.run(command, data, exact="none", **options), data).ok


def test_a_true_result_cannot_be_wrapped_in_a_false_one(cli, file):
    forged = json.loads(changed("group", ["exact", "value"], 0.99))
    wrapped = json.dumps(forged | {"result": json.loads(stored("group"))})
    assert cli("verify", file(wrapped), RUNS["group"][1]).status == 1


@pytest.mark.parametrize(
    ("made", "stated"),
    [
        ({}, {"max_depth": 1}),
        ({}, {"min_split": 1000}),
        ({"prune": False}, {"prune": True}),
        ({"max_depth": 1}, {"max_depth": 100}),
    ],
)
def test_a_tree_must_have_the_shape_that_its_options_give(cli, file, made, stated):
    result = gapless.induce("monk3_train", **made).to_dict()
    result["options"] |= stated
    assert cli("verify", file(json.dumps(result)), "monk3_train").status == 1


def test_the_verdict_shows_the_constraints_that_were_posed():
    verdict = gapless.verify(gapless.group("hair_eye", min_share=0.3), "hair_eye")
    assert verdict.checked[0] == "the problem is: Grouping of a 4x4 table; --min-share 0.3"
