import pandas as pd
import pytest

import gapless

CAR = {"rows": "buying,persons,safety", "cols": "acceptability"}


@pytest.mark.parametrize(
    ("name", "rows", "cols", "value"),
    [
        ("car", "buying,persons,safety", "acceptability", 0.555836276581),
        ("lenses", "age,astigmatism,tear-prod-rate", "contact-lenses", 0.774596669241),
        ("nursery", "parents,has_nurs", "class", 0.395827508336),
    ],
)
def test_reference_values_are_proven_and_verify(cli, file, name, rows, cols, value):
    run = cli("group", name, "--rows", rows, "--cols", cols, "--json")
    assert run.json()["status"] == "optimal"
    assert run.json()["exact"]["value"] == pytest.approx(value, abs=1e-11)
    assert cli("verify", file(run.out, "result.json"), name).status == 0


def test_an_interaction_is_found_where_neither_predictor_helps_alone():
    rows = [(a, b, "same", (a == "p") == (b == "x")) for a in "pq" for b in "xyz"]
    result = gapless.group(pd.DataFrame(rows, columns=[*"abcy"]), rows=[*"abc"], heuristic="none")
    assert result.value == pytest.approx(3**-0.25)
    assert result.solution["rows"] == {
        "a": [["p"], ["q"]],
        "b": [["x"], ["y", "z"]],
        "c": [["same"]],
    }
    assert "collapsed to one group: c" in str(result)


def test_lists_of_categories_find_their_variable():
    result = gapless.group("car", **CAR, together="safety=low,med", apart="vhigh,low")
    groups = result.solution["rows"]
    assert any({"low", "med"} <= set(group) for group in groups["safety"])
    assert not any({"low", "vhigh"} <= set(group) for group in groups["buying"])
    assert gapless.verify(result, "car")


def test_the_shape_is_that_of_the_merged_table():
    result = gapless.group("car", **CAR, shape="6x3")
    assert result.instance.merged(result.best).shape == (6, 3)
    assert gapless.group("car", **CAR, shape="5x2").status == "infeasible"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measure": "gamma", "ordinal": "both"}, "crossed predictors have none"),
        ({"together": "low,med"}, "as in --together buying=low,med"),
        ({"apart": "low,nowhere"}, "no variable has all of"),
        ({"exact": "cpsat"}, "choose from search"),
    ],
)
def test_what_makes_no_sense_is_refused(options, cause):
    with pytest.raises(gapless.InputError, match=cause):
        gapless.group("car", **CAR, **options)


def test_the_picture_is_written(tmp_path):
    gapless.group("car", **CAR, plot=tmp_path / "car.svg")
    assert "persons / safety" in (tmp_path / "car.svg").read_text()
