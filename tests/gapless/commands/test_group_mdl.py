import json

import numpy as np
import pytest
from brute_force import mdl
from brute_force.grouping import table_of

import gapless
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.solving.solve import solve

NOISE = np.random.default_rng(0).poisson(20, (5, 4))


def group(source, **options):
    source = source if isinstance(source, str) else table_of(source)
    return gapless.group(source, measure="mdl", workers=1, **options)


def shape_of(result):
    return len(result.solution["rows"]), len(result.solution["cols"])


@pytest.mark.parametrize(
    ("name", "bits", "shape"),
    [
        ("adult_age_education", 3957.29807, (12, 8)),
        ("adult_country_income", 294.13980, (3, 2)),
        ("adult_occupation_education", 9893.56202, (10, 9)),
        ("criminals_finger_height", 970.21637, (6, 8)),
        ("housetasks", 1243.27664, (11, 4)),
        ("income_job_satisfaction", 0, (1, 1)),
        ("repeat_victimization", 6016.30235, (7, 7)),
    ],
)
def test_local_reaches_the_best_known_value(name, bits, shape):
    result = group(name, heuristic="local", exact="none")
    assert result.value == pytest.approx(bits, abs=1e-5)
    assert shape_of(result) == shape


def test_noise_has_no_association():
    result = group(NOISE)
    assert (result.status, result.value, shape_of(result)) == ("optimal", 0, (1, 1))
    assert "no association" in str(result)


@pytest.mark.parametrize(
    "options",
    [
        {"max_shape": "2x2"},
        {"min_share": 0.9},
        {"min_cell": NOISE.sum()},
        {"together": "cols=0,1,2,3"},
        {"ordinal": "both"},
    ],
)
def test_these_constraints_leave_the_table_of_one_cell(options):
    result = group(NOISE, **options)
    assert (result.status, result.value, shape_of(result)) == ("optimal", 0, (1, 1))


@pytest.mark.parametrize(
    "options", [{"shape": "2x2"}, {"shape": "*x2"}, {"unmerged": "cols"}, {"apart": "rows=0,1"}]
)
def test_these_force_a_grouping_that_costs_bits(options):
    result = group(NOISE, **options)
    assert result.status == "optimal"
    assert result.heuristic.value <= result.value < 0


def test_a_cell_larger_than_the_table_is_infeasible():
    assert group(NOISE, min_cell=NOISE.sum() + 1).status == "infeasible"


def test_the_frontier_holds_the_optimum():
    result = group("hair_eye", frontier=True)
    assert all(part.status == "optimal" for part in result.parts)
    assert max(part.value for part in result.parts) == pytest.approx(result.value)


def test_permutations_tell_association_from_noise():
    assert group("hair_eye", permutations=9).details["permutations"]["p"] == [0.1, 0.1]
    assert group(NOISE, permutations=9).details["permutations"]["p"] == [1, 1]


@pytest.mark.parametrize("name", ["hair_eye", "income_job_satisfaction"])
def test_a_stored_result_is_verified_and_a_false_one_is_not(name, cli, tmp_path):
    stored = json.loads(cli("group", name, "--measure", "mdl", "--json").out)
    path = tmp_path / "result.json"
    path.write_text(json.dumps(stored))
    assert cli("verify", str(path), name).status == 0
    stored["heuristic"]["value"] -= 1
    path.write_text(json.dumps(stored))
    assert cli("verify", str(path), name).status != 0


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("exact", ["search", "exhaustive"])
def test_a_trend_is_proven_and_a_stop_leaves_a_bound(seed, exact):
    problem = mdl.trend_problem(seed, size=5)
    optimum = mdl.optimum(problem)
    for polls in (None, 2 + seed):
        with Budget(max_polls=polls, workers=1) as budget:
            result = solve(problem, budget, "none", exact)
        if optimum is None:
            assert result.status == "infeasible" or (polls and result.value is None)
        else:
            assert result.exact.bound >= optimum - 1e-8
            assert result.status == "optimal" or polls
            assert result.status != "optimal" or result.value == pytest.approx(optimum, abs=1e-8)


def test_weights_are_noted():
    assert "scale matters" in " ".join(group(NOISE * 1.1).notes)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (NOISE / NOISE.sum(), {}, "multiply shares"),
        ("hair_eye", {"exact": "cpsat"}, "cpsat"),
        ("hair_eye", {"export": "model.pb"}, "export"),
        ("car", {"rows": "buying,maint", "cols": "acceptability"}, "one predictor"),
    ],
)
def test_what_mdl_cannot_do_is_refused(source, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        group(source, **options)
