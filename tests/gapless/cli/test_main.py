import os
import subprocess
import sys

import pytest

import gapless
from gapless import registry

PROGRAM = [sys.executable, "-m", "gapless"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("group nowhere.csv", "neither a file"),
        ("group .", "cannot read"),
        ("group hair_eye --time-limit soon", "--time-limit must be a number"),
        ("group hair_eye --time-limit nan", "--time-limit must be a number"),
        ("group hair_eye --workers 0", "--workers"),
        ("group hair_eye --memory-limit lots", "--memory-limit"),
        ("group hair_eye --exact magic", "no exact solver 'magic'"),
        ("group hair_eye --heuristic nowhere.py:f", "no file"),
        ("group hair_eye --colour red", "--colour"),
        ("group hair_eye --plot nowhere/a.png", "folder that exists"),
        ("group hair_eye --export a.lp", "--export must end in"),
        ("group hair_eye --order lo,hi", "NAME=lo,med,hi"),
        ("group car", "--rows and --cols"),
        ("color car --bound wheels", "no attribute 'wheels'"),
        ("lowest vote", "needs --size"),
        ("bench nothing --out anywhere", "neither a file"),
        ("report nowhere", "holds no runs"),
        ("verify nowhere.json car", "cannot read"),
        ("solve", "solve"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(cli, arguments, cause):
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


@pytest.mark.parametrize("name", list(registry.commands))
def test_help_and_docstring_list_the_same_options(cli, name):
    shown = cli(name, "--help").out
    function = getattr(gapless, name)
    for option in list(function.__signature__.parameters)[1:]:
        assert "--" + option.replace("_", "-") in shown
        assert f"{option}: " in function.__doc__


def test_every_exported_name_loads():
    assert [
        getattr(gapless, name).__name__.split(".")[-1] for name in gapless.__all__
    ] == gapless.__all__


def test_help_imports_nothing_heavy():
    code = [sys.executable, "-X", "importtime", "-m", "gapless", "--help"]
    shown = subprocess.run(code, capture_output=True, text=True)
    assert "decompose" in shown.stdout
    assert not {"numpy", "numba", "pandas", "rich"} & set(shown.stderr.split())


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*PROGRAM, "instances"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert ended.stderr == b""


def test_exported_models_have_the_same_optimum(cli, tmp_path):
    from ortools.sat.python import cp_model
    from pysat.formula import CNF
    from pysat.solvers import Solver

    for name in ("model.pbtxt", "model.cnf"):
        assert cli("color", "max_min", "--bound", "x1,x3", "--export", tmp_path / name).status == 0
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    model.proto.parse_text_format((tmp_path / "model.pbtxt").read_text())
    solver.parameters.catch_sigint_signal = False
    assert (solver.solve(model), solver.objective_value) == (cp_model.OPTIMAL, 4)
    assert model.name.startswith("Status OPTIMAL with an objective of 4 confirms that 4 is optimal")
    assert "c UNSATISFIABLE confirms that the graph needs at least 4" in (
        (tmp_path / "model.cnf").read_text()
    )
    with Solver(bootstrap_with=CNF(from_file=str(tmp_path / "model.cnf")).clauses) as fewer:
        assert not fewer.solve()


def test_an_output_never_replaces_the_input(cli, file):
    path = file("a,b,y\nu,p,no\nv,q,yes\n")
    assert cli("decompose", path, "--save", path).status == 2
    assert path.read_text().startswith("a,b,y")


def test_predict_follows_the_spelling_of_its_model(cli, file, tmp_path):
    cli("decompose", file("a,y\nyes,p\nno,q\nno,q\n"), "--save", tmp_path / "model.json")
    outcome = cli("predict", tmp_path / "model.json", file("A\nYes\nmaybe\n"))
    assert outcome.out == "row,y\n2,p\n3,q\n"
    assert "never had: maybe" in outcome.err
