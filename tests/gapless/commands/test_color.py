import json
from itertools import pairwise

import networkx as nx
import pytest
from brute_force.coloring import chromatic_number, pose, small_graph
from dratify import check_proof, parse_dimacs
from ortools.sat.python import cp_model
from pysat.solvers import Solver

import gapless
from gapless.exact.coloring import cnf, cpsat
from gapless.exact.coloring.errors import cpsat as errors_cpsat

CONTRADICTION = "a,b,y\n0,0,no\n0,1,yes\n1,0,yes\n0,1,no\n"


@pytest.mark.parametrize(
    ("name", "bound", "colors"),
    [
        ("max_min", "x2,x3", 3),
        ("max_min", "x1,x3", 4),
        ("max_min", "x1,x2", 5),
        ("nursery", "parents,has_nurs", 4),
        ("nursery", "form,children,housing,finance", 3),
        ("nursery", "social,health", 3),
        ("car", "doors,persons,lug_boot", 3),
        ("monk2_test", "a1,a2", 3),
        ("nursery_tenth", "parents,form,housing", 8),
        ("nursery_tenth", "has_nurs,children,social", 8),
        ("nursery_tenth", "parents,has_nurs,form,children", 7),
        ("nursery_tenth", "has_nurs,form,housing,social", 9),
        ("nursery_tenth", "form,children,social,health", 6),
        ("nursery_tenth", "parents,has_nurs,form,housing,finance", 6),
    ],
)
def test_known_optima_are_proven(name, bound, colors):
    result = gapless.color(name, bound=bound)
    assert (result.status, result.value) == ("optimal", colors)


def test_isolated_vertices_are_colored_too(cli, file):
    result = cli("color", file("c x\np edge 3 1\ne 1 2\n", "g.col"), "--json").json()
    assert result["exact"]["solution"] == {"colors": [[1, 3], [2]]}


@pytest.mark.parametrize(
    "text", ["p edge 3 4\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n", "p col 3 2\ne 1 2\ne 2 3\n"]
)
def test_spellings_of_one_graph_give_one_result(file, text):
    clean = gapless.color(file("p edge 3 2\ne 1 2\ne 2 3\n", "clean.col"))
    result = gapless.color(file(text, "g.col"))
    assert (result.title, result.solution) == (clean.title, clean.solution)


def test_a_self_loop_is_dropped_and_reported(file):
    result = gapless.color(file("p edge 2 2\ne 1 1\ne 1 2\n", "g.col"))
    assert (result.value, result.notes) == (2, ["dropped 1 self-loop"])


@pytest.mark.parametrize(
    ("graph", "witness"),
    [
        (nx.petersen_graph(), "odd_cycle"),
        (nx.cycle_graph(5), "odd_cycle"),
        (nx.cycle_graph(1001), "odd_cycle"),
        (nx.windmill_graph(2, 3), "clique"),
    ],
)
def test_three_colors_are_proven_without_search(graph, witness):
    result = gapless.color(graph)
    assert (result.status, result.value, *result.exact.witness) == ("optimal", 3, witness)


def test_contradicting_rows_are_named(cli, file):
    run = cli("color", file(CONTRADICTION), "--bound", "a")
    assert run.status == 2
    assert "rows 3 and 5" in run.err


def test_contradicting_rows_count_as_errors(cli, file):
    run = cli("color", file(CONTRADICTION), "--bound", "a", "--colors", 2)
    assert "no/yes" in run.out
    assert gapless.color(file(CONTRADICTION), bound="a", colors=2).value == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["max_min"], "needs --bound"),
        (["max_min", "--bound", "x1,x9"], "x9"),
        (["max_min", "--bound", "x1,X1"], "each once"),
        (["max_min", "--bound", "x1,y"], "target"),
        (["max_min", "--bound", "x1", "--colors", 0], "--colors"),
        (["max_min", "--bound", "x1", "--colors", 2, "--proof", "p"], "--proof"),
        (["max_min", "--bound", "x1", "--proof", __file__], "folder"),
        (["random_graph:vertices=5", "--bound", "x1"], "not for graphs"),
    ],
)
def test_bad_usage_names_its_cause(cli, arguments, cause):
    run = cli("color", *arguments)
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert cause in run.err


def test_a_small_matrix_is_printed_with_g_and_h(cli):
    out = cli("color", "max_min", "--bound", "x2,x3").out
    assert all(title in out for title in ("Partition matrix", "H(x2, x3)", "y = G(x1, H)"))


def test_all_attributes_may_be_bound():
    assert gapless.color("max_min", bound="x1,x2,x3").value == 3


def test_the_conflict_graph_converts_to_networkx():
    graph = gapless.color("max_min", bound="x2,x3").to_networkx()
    color = graph.nodes.data("color")
    assert graph.has_edge(("lo", "lo"), ("hi", "hi"))
    assert all(color[u] != color[v] for u, v in graph.edges)


@pytest.mark.parametrize("source", [["max_min", "--bound", "x2,x3"], ["random_graph:vertices=9"]])
def test_a_picture_is_written(cli, tmp_path, source):
    assert cli("color", *source, "--plot", tmp_path / "colors.svg").status == 0
    assert "<svg" in (tmp_path / "colors.svg").read_text()


@pytest.mark.parametrize(
    ("source", "bound"),
    [
        (nx.mycielski_graph(5), None),
        (nx.complete_graph(4), None),
        (nx.empty_graph(2), None),
        ("car", "doors,persons,lug_boot"),
        ("nursery_tenth", "parents,form,housing"),
    ],
)
def test_an_independent_checker_accepts_the_proof(tmp_path, source, bound):
    result = gapless.color(source, bound=bound, proof=tmp_path / "proof")
    formula = (tmp_path / "proof/lower_bound.cnf").read_text()
    check = check_proof(parse_dimacs(formula), (tmp_path / "proof/lower_bound.drup").read_text())
    assert check.ok
    assert check.reached_empty
    assert f"with {result.value - 1} colors" in formula
    assert result.details["proof_bound"] == result.value


def test_verify_checks_the_clique(cli, file):
    stored = cli("color", "max_min", "--bound", "x2,x3", "--json").json()
    assert cli("verify", file(json.dumps(stored), "good.json"), "max_min").status == 0
    stored["exact"]["witness"]["clique"][1] = stored["exact"]["witness"]["clique"][0]
    assert cli("verify", file(json.dumps(stored), "bad.json"), "max_min").status == 1


def test_a_proof_that_cannot_be_made_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(cnf, "MAX_CLAUSES", 200)
    result = gapless.color(nx.mycielski_graph(5), proof=tmp_path)
    assert result.details["proof_bound"] == 3
    assert "not 5" in result.notes[-1]


@pytest.mark.parametrize("seed", range(18))
def test_breaking_symmetry_loses_no_coloring(seed):
    graph = small_graph(seed)
    optimum = chromatic_number(graph)
    for value in (optimum, optimum + 1, optimum + 3):
        with Solver(bootstrap_with=cnf.exported_formula(pose(graph), value)) as solver:
            assert solver.solve() == (value > optimum)


@pytest.mark.parametrize(("module", "colors", "optimum"), [(cpsat, None, 4), (errors_cpsat, 3, 1)])
def test_an_exported_model_has_the_same_optimum(module, colors, optimum):
    solver = cp_model.CpSolver()
    model = module.exported_model(pose(nx.mycielski_graph(4), colors=colors), None)
    assert (solver.solve(model), solver.objective_value) == (cp_model.OPTIMAL, optimum)


def test_long_labels_fit_a_line():
    result = gapless.color("nursery_tenth", bound="parents,has_nurs,form,children", exact="none")
    assert max(map(len, str(result).splitlines())) <= 100


def test_the_labels_of_a_picture_do_not_overlap():
    figure = gapless.color("car", bound="doors,persons,lug_boot").plot()
    figure.draw_without_rendering()
    for axis in (figure.axes[0].xaxis, figure.axes[0].yaxis):
        boxes = [label.get_window_extent() for label in axis.get_ticklabels()]
        assert len(boxes) > 30
        assert not any(first.overlaps(second) for first, second in pairwise(boxes))
