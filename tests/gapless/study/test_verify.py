import json
from contextlib import suppress
from functools import cache, reduce
from operator import getitem

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gapless

RUNS = [
    ("group", "mobility_erikson_ew", {}),
    ("group", "hair_eye", {"min_share": 0.3}),
    ("group", "hair_eye", {"frontier": True}),
    ("group", "lenses", {"rows": "age,astigmatism", "cols": "contact-lenses"}),
    ("induce", "lenses", {}),
    ("color", "max_min", {"bound": "x1,x2"}),
    ("color", "max_min", {"bound": "x1,x2", "colors": 2}),
    ("decompose", "lenses", {}),
    ("sets", "lenses", {"threshold": 3}),
    ("trees", "lenses", {"threshold": 3, "kind": "u"}),
    ("lowest", "lenses", {"size": 3, "kind": "d-tree", "top": 2}),
]


@cache
def stored(number):
    command, data, options = RUNS[number]
    return getattr(gapless, command)(data, **options).to_json()


def changed(number, path, value):
    result = json.loads(stored(number))
    reduce(getitem, path[:-1], result)[path[-1]] = value
    return json.dumps(result)


@pytest.mark.parametrize("number", range(len(RUNS)))
def test_a_true_result_loads_whole_and_passes(cli, file, number):
    path = file(stored(number), "result.json")
    outcome = cli("verify", path, RUNS[number][1])
    assert (outcome.status, outcome.err) == (0, "")
    assert "checked: the exact solution" in outcome.out
    assert gapless.load_result(path).to_dict() == json.loads(stored(number))


def test_it_says_what_it_could_not_check(cli, file):
    assert "not checked: the bound" in cli("verify", file(stored(0)), RUNS[0][1]).out
    assert "follows from its witness" in cli("verify", file(stored(5)), RUNS[5][1]).out


@pytest.mark.parametrize(
    ("number", "path", "value"),
    [
        (0, ["exact", "value"], 0.5),
        (0, ["exact", "bound"], 0.5),
        (0, ["exact", "bound"], 0.3),
        (0, ["heuristic", "solution", "rows"], [["I"], ["II"]]),
        (0, ["gap", "absolute"], [0, 0]),
        (0, ["status"], "infeasible"),
        (1, ["options", "min_share"], 0.49),
        (2, ["parts", 1, "exact", "value"], 0.9),
        (5, ["exact", "solution"], {}),
    ],
)
def test_tampering_exits_with_1(cli, file, number, path, value):
    outcome = cli("verify", file(changed(number, path, value)), RUNS[number][1])
    assert (outcome.status, "MISMATCH" in outcome.out) == (1, True)


def test_a_noise_tolerant_run_cannot_claim_a_proof(cli, file):
    result = gapless.decompose("lenses", m=1).to_dict()
    result["exact"] = result["heuristic"] | {"bound": result["heuristic"]["value"]}
    result |= {"status": "optimal", "gap": {"absolute": [0, 0], "relative": [0, 0]}}
    assert "no exact side" in cli("verify", file(json.dumps(result)), "lenses").out


def test_another_input_exits_with_1(cli, file):
    assert cli("verify", file(stored(0)), "occupational_status").status == 1


def paths(node, path=()):
    keys = node if isinstance(node, dict) else range(len(node) if isinstance(node, list) else 0)
    return [p for key in list(keys)[:20] for p in [(*path, key), *paths(node[key], (*path, key))]]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=400,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.data(), st.sampled_from([None, True, -1, 10**400, 0.5, "", "x", [], [[]], [0], {}]))
def test_any_result_gives_a_verdict_or_a_clear_error(file, data, value):
    number = data.draw(st.integers(0, len(RUNS) - 1))
    path = data.draw(st.sampled_from(paths(json.loads(stored(number)))))
    with suppress(gapless.InputError):
        assert str(gapless.verify(file(changed(number, path, value)), RUNS[number][1]))
