import pickle

import dexipy.dexi
import networkx
import pandas as pd
import pytest

import gapless
from gapless.commands.decompose import Decompose

CAR = "((buying maint) ((doors persons lug_boot) safety))"
NURSERY = "((parents has_nurs) ((form children) housing finance) (social health))"
CONFLICT = "a,b,y\n1,p,no\n2,p,yes\n1,p,yes\n1,p,no\n"


def frame_of(name):
    problem = Decompose().pose(name)
    columns = (*problem.examples.inputs.values(), problem.examples.labels)
    return pd.DataFrame(
        {
            variable.name: [variable.values[code] for code in codes]
            for variable, (codes, _) in zip(
                (*problem.attributes, problem.target), columns, strict=True
            )
        }
    )


@pytest.mark.parametrize("heuristic", ["hint", "none"])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("max_min", 15),
        ("lenses", 18),
        ("monk1_test", 17),
        ("monk2_test", 43),
        ("monk3_test", 21),
        ("car", 65),
        ("nursery", 82),
    ],
)
def test_reference_optima_are_proven(name, cells, heuristic):
    result = gapless.decompose(name, heuristic=heuristic)
    assert (result.value, result.exact.bound, result.status) == (cells, cells, "optimal")


@pytest.mark.parametrize("heuristic", ["hint", "none"])
def test_max_min_is_named_when_its_values_are_ordered(cli, heuristic):
    orders = [f"--order={name}=lo,med,hi" for name in ("x1", "x2", "x3", "y")]
    run = cli("decompose", "max_min", "--heuristic", heuristic, *orders)
    assert "y = MAX(x1, MIN(x2, x3))" in run.out


def test_nursery_gives_six_new_concepts_near_the_experts():
    result = gapless.decompose("nursery", compare=NURSERY)
    assert len(result.heuristic.solution["concepts"]) == len(result.solution["concepts"]) == 7
    assert result.details["distance"] == result.best.distance(NURSERY) < 1.5


def test_dexipy_gives_the_same_class_on_every_car(tmp_path):
    gapless.decompose("car", dxi=tmp_path / "car.dxi")
    model, cars = dexipy.dexi.read_dexi(tmp_path / "car.dxi"), frame_of("car")
    assert len(cars) == 1728
    assert dexi_classes(model, cars) == cars["acceptability"].tolist()


@pytest.mark.parametrize("options", [{"overlap": 1}, {"columns": "a3", "m": 100}])
def test_dexipy_reads_shared_inputs_and_constants(tmp_path, options):
    result = gapless.decompose("monk2_train", dxi=tmp_path / "monk.dxi", **options)
    model, monks = dexipy.dexi.read_dexi(tmp_path / "monk.dxi"), frame_of("monk2_train")
    assert dexi_classes(model, monks) == result.best.predict(monks).tolist()


def dexi_classes(model, frame):
    root = model.root.inputs[0]
    inputs = [{leaf.id: row[leaf.name] for leaf in model.basic} for row in frame.to_dict("records")]
    return [root.scale.values[answer[root.id]] for answer in model.evaluate(inputs)]


def test_conflicting_examples_switch_to_minimal_error_and_say_so(cli, file):
    result = cli("decompose", file(CONFLICT), "--json").json()
    assert "rows 2 and 4 have equal inputs" in result["notes"][0]
    assert "minimal-error" in result["notes"][0]
    assert (result["status"], result["exact"], result["gap"]) == ("feasible", None, None)
    assert result["details"]["errors"] == result["heuristic"]["solution"]["errors"] >= 1
    assert cli("decompose", file(CONFLICT), "--no-noise").status == 2


@pytest.mark.parametrize("options", [{"overlap": 1}, {"noise": True}, {"m": 0}])
def test_a_relaxed_run_is_never_optimal(options):
    result = gapless.decompose("monk1_test", **options)
    assert (result.status, result.gap, result.details["errors"]) == ("feasible", None, 0)


@pytest.mark.parametrize(("classes", "structure", "cells"), [("ppqq", "(a)", 2), ("pppp", "()", 1)])
def test_a_target_of_one_attribute_or_none_gives_one_table(classes, structure, cells):
    frame = pd.DataFrame({"a": [*"0011"], "b": [*"0101"], "y": [*classes]})
    for heuristic in ("hint", "none"):
        result = gapless.decompose(frame, heuristic=heuristic)
        assert (result.best.structure(), result.value, result.status) == (
            structure,
            cells,
            "optimal",
        )
        assert result.best.predict(frame).tolist() == [*classes]
        assert f"{cells} cell" in str(result)


@pytest.mark.parametrize("identifier", [range(24), [f"person {n}" for n in range(24)]])
def test_an_identifier_is_left_out_and_said_so(identifier):
    lenses = frame_of("lenses")
    lenses.insert(0, "id", identifier)
    result = gapless.decompose(lenses)
    assert result.value == 18
    assert "identifiers" in result.notes[0]
    assert gapless.decompose(lenses, columns="id").value == 24


def test_fixed_concepts_bind_both_solvers(cli):
    concepts = ["--concept=tech=comfort,safety", "--concept=comfort=doors,persons,lug_boot"]
    result = cli("decompose", "car", *concepts, "--compare", CAR, "--json").json()
    assert (result["status"], result["exact"]["value"], result["details"]["distance"]) == (
        "optimal",
        77,
        0,
    )
    assert (
        "tech(comfort(doors, persons, lug_boot), safety)"
        in result["heuristic"]["solution"]["formula"]
    )


def test_candidates_are_ranked():
    candidates = gapless.decompose("max_min", candidates=5).details["candidates"]
    assert [(each["bound"], each["colors"]) for each in candidates] == [
        (["x2", "x3"], 3),
        (["x1", "x3"], 4),
        (["x1", "x2"], 5),
    ]


def test_a_weight_counts_as_copies(file):
    weighted = gapless.decompose(file("a,w,y\np,5,no\np,1,yes\nq,4,yes\nq,0,no\n"), weight="w", m=1)
    assert weighted.details["errors"] == 1
    assert weighted.best.predict({"a": ["p", "q"]}).tolist() == ["no", "yes"]


@pytest.mark.parametrize("options", [[], ["--noise"], ["--overlap=1"], ["--concept=p=a1,a3"]])
def test_a_result_verifies_and_predicts(cli, file, options):
    result = file(cli("decompose", "monk1_train", "--json", *options).out, "result.json")
    assert cli("verify", result, "monk1_train").status == 0
    assert len(cli("predict", result, "monk1_test").out.splitlines()) == 1 + 432


def test_predict_reads_columns_by_name(cli, file, tmp_path):
    cli("decompose", "max_min", "--save", tmp_path / "model.json")
    run = cli("predict", tmp_path / "model.json", file("x3,x2,x1\nhi,med,lo\nlo,hi,hi\n"))
    assert run.out == "row,y\n2,med\n3,hi\n"


def test_redundant_values_are_shown_merged():
    assert "4, 5more" in str(gapless.decompose("car"))


def test_a_hierarchy_converts_to_networkx_and_pickles():
    result = pickle.loads(pickle.dumps(gapless.decompose("max_min")))
    graph = result.to_networkx()
    assert networkx.is_tree(graph)
    assert set(graph.edges) == {("x2", "c1"), ("x3", "c1"), ("c1", "y"), ("x1", "y")}


def test_labels_stay_text_in_every_output(tmp_path):
    labels = ["<b>", 'a_b&"c"', "[red]", "$x$\x07"]
    frame = pd.DataFrame({"<i>&": labels, "y": labels[::-1]})
    files = {"dxi": tmp_path / "m.dxi", "dot": tmp_path / "m.dot", "plot": tmp_path / "m.svg"}
    result = gapless.decompose(frame, **files)
    assert "[red]" in str(result)
    assert dexipy.dexi.read_dexi(files["dxi"]).root.inputs[0].scale.values[1:] == labels[2::-1]
    assert '"<i>&amp;/4"' in files["dot"].read_text()
    assert files["plot"].stat().st_size


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--concept", "price"], "NAME=A,B"),
        (["--concept", "p=x1,x2", "--concept", "p=x2,x3"], "name of its own"),
        (["--compare", "(x1 (x2 x4))"], "no attribute 'x4'"),
        (["--compare", "nowhere.json"], "cannot read"),
        (["--m", "2", "--no-noise"], "--no-noise"),
        (["--bound-size", "1"], "from 2"),
    ],
)
def test_bad_options_name_their_cause(cli, arguments, cause):
    run = cli("decompose", "max_min", *arguments)
    assert run.status == 2
    assert cause in run.err


def test_labels_that_print_alike_stay_distinct():
    frame = pd.DataFrame({"a": [1, "1", 2.5], "y": [*"pqr"]})
    result = gapless.decompose(frame)
    assert result.best.predict(frame).tolist() == [*"pqr"]
    assert result.instance.score(result.instance.parse(result.solution)) == 3


def test_a_relaxed_run_without_a_heuristic_is_an_empty_result():
    result = gapless.decompose("max_min", m=1, heuristic="none")
    assert (result.status, result.value, result.exact) == ("unknown", None, None)
    assert "needs a heuristic" in str(result)


def test_hints_options_and_parameters_are_the_same_thing():
    by_option = gapless.decompose("car", bound_size=2, selection="cells", candidates=30)
    named = gapless.decompose("car", heuristic="hint:bound_size=2,selection=cells", candidates=30)
    parameters = {"bound_size": 2, "selection": "cells", "coloring": "greedy", "m": None}
    assert by_option.heuristic.parameters == named.heuristic.parameters == parameters
    assert by_option.details == named.details
    assert {len(each["bound"]) for each in named.details["candidates"]} == {2}


@pytest.mark.parametrize(
    "choice", ["hint:bound_size=1", "hint:selection=x", "hint:m=-1", "joint:effort=0"]
)
def test_a_parameter_out_of_range_is_refused(choice):
    with pytest.raises(gapless.InputError, match="must"):
        gapless.decompose("lenses", heuristic=choice)


@pytest.mark.parametrize("choice", ["hint:bound_size=2", "hint:m=0.7", "joint:effort=0.01"])
def test_verify_repeats_with_the_stored_parameters(cli, file, choice):
    options = ["--noise", "--candidates=30", "--heuristic", choice, "--json"]
    stored = cli("decompose", "monk3_train", *options).out
    assert cli("verify", file(stored), "monk3_train").status == 0


def test_joint_beats_hint_on_a_small_sample():
    sample = frame_of("car").sample(200, random_state=0)
    results = [
        gapless.decompose(sample, heuristic=name, exact="none")
        for name in ("joint:effort=0.2", "hint")
    ]
    assert results[0].value < results[1].value
    assert results[0].heuristic.parameters == {"effort": 0.2}
