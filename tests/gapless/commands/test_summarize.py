"""`gapless summarize`, as a user meets it."""

import json
import math
import random

import numpy as np
import pytest
from brute_force import summary as brute

import gapless
from gapless.testing import check_solvers

# A product's code and name determine each other, and nearly its shelf.
SHOP = {
    "code": [1, 2, 3] * 40,
    "name": ["tea", "jam", "$oil$"] * 40,
    "shelf": ["low", "low", "high"] * 39 + ["high"] * 3,
    "day": ["Mon"] * 60 + ["Tue"] * 60,
    "store": ["one"] * 120,
}


def test_it_prints_what_belongs_together(tmp_path):
    result = gapless.summarize(SHOP, plot=tmp_path / "shop.svg")
    assert result.solution == {"sets": [["code", "name", "shelf"], ["day"], ["store"]]}
    for line in [
        "1 set saves",
        "code -> (name, shelf)",
        "code follows from name exactly",
        "shelf follows from code in 98.3% of rows",
        "alone (1): day",
        "constant (1): store",
    ]:
        assert line in str(result)
    assert result.details["share_saved"] == result.value / result.details["bits_alone"]
    assert "shelf [98.3%]" in (tmp_path / "shop.svg").read_text()
    assert set(result.to_networkx().edges) == {("code", "name"), ("code", "shelf")}


def test_a_stored_result_is_verified_and_started_from(cli, file):
    stored = cli("summarize", "tic_tac_toe", "--max-size", 3, "--json").json()
    path = file(json.dumps(stored), "result.json")
    assert cli("verify", path, "tic_tac_toe").status == 0
    again = gapless.summarize("tic_tac_toe", max_size=3, heuristic="none", start=path)
    assert again.exact.trace[0][1] == pytest.approx(stored["exact"]["value"])
    stored["details"]["sets"][0]["tree"]["root"] = "Class!"
    outcome = cli("verify", file(json.dumps(stored), "false.json"), "tic_tac_toe", "--quick")
    assert outcome.status == 1
    assert "sets[0]['tree']['root']" in outcome.out + outcome.err


def test_every_solver_keeps_the_contract():
    rows = brute.random_rows(random.Random(4), 80, 6)
    check_solvers(gapless.summarize(np.array(rows)).instance, brute.optimum(rows))


@pytest.mark.parametrize("weights", [[30, 0, 2, 41], [30.5, 0.0, 0.25, 41.0], [30, 1e-30, 2, 41]])
def test_weights_count_cases(weights):
    rows = [(0, 0, 0), (2, 1, 0), (0, 1, 1), (1, 1, 0)]
    result = gapless.summarize(np.array(rows), weight=weights)
    assert result.value == pytest.approx(brute.optimum(rows, None, weights))


def test_weighted_shares_are_not_called_shares_of_rows():
    result = gapless.summarize({"a": [0, 1, 1], "b": [0, 1, 0]}, weight=[100, 90, 5])
    assert "a follows from b in 97.4% of cases" in str(result)


def test_labels_stay_text():
    result = gapless.summarize(
        {"\x1b[2J": [0, 1] * 20, "<script>": [0, 1] * 20, "$^$": [1, 0] * 20}
    )
    assert "\x1b" not in str(result)
    assert "<script>" not in result._repr_html_()
    result.plot().draw_without_rendering()


@pytest.mark.parametrize("weights", [[0.5, 0.5], [0.1, 0.2], [1e300, 1e300]])
def test_weights_that_cannot_be_cases_are_refused(weights):
    with pytest.raises(gapless.InputError, match="weights count cases"):
        gapless.summarize({"a": [0, 1], "b": [0, 1]}, weight=weights)


@pytest.mark.parametrize(
    "data", [{"a": [0, 1, 1]}, {"a": [0], "b": [1]}, {"a": [7, 7], "b": [1, 1]}]
)
@pytest.mark.parametrize("heuristic", ["greedy", "local"])
def test_data_with_nothing_to_save(data, heuristic):
    result = gapless.summarize(data, heuristic=heuristic)
    assert (result.status, result.value) == ("optimal", 0)
    assert "No set was found" in str(result)
    assert gapless.verify(result, data).ok


def test_an_identifier_is_pointed_out():
    result = gapless.summarize({"id": [f"r{n}" for n in range(120)]} | SHOP, exact="none")
    assert any("own value of id" in note for note in result.notes)


def test_hundreds_of_sets_and_long_ones_fit_a_page():
    many = gapless.summarize("planted_sets:sets=200,size=2,rows=200", exact="none")
    long = gapless.summarize("planted_sets:sets=1,size=40,noise=0", exact="none")
    for result, remark in [(many, "180 more sets"), (long, "and 16 more")]:
        lines = str(result).splitlines()
        assert remark in str(result)
        assert len(lines) < 40
        assert max(map(len, lines)) <= 120
        assert math.prod(result.plot().get_size_inches()) < 300


def test_planted_sets_are_found():
    sets = gapless.summarize("planted_sets:sets=3,alone=0").solution["sets"]
    assert sorted(map(sorted, sets)) == [[f"s{s}a{a}" for a in (1, 2, 3)] for s in (1, 2, 3)]
