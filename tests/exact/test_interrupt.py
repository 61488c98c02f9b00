"""Sends a real Ctrl-C to every exact solver while it works."""

import os
import signal
import time

import pytest

import gapless
from gapless import registry
from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent

CASES = {
    ("group", "table"): ("noise:rows=7,cols=7", {}),
    ("group", "crossed"): ("car", {"rows": "buying,maint,safety", "cols": "acceptability"}),
    ("color", "colors"): ("random_graph:vertices=40", {}),
    ("color", "errors"): ("nursery_tenth", {"bound": "has_nurs,form", "colors": 3}),
    ("decompose", "smallest"): ("monk2_train", {}),
    ("sets", "sets"): ("vote", {"threshold": 3}),
    ("trees", "trees"): ("vote", {"threshold": 2.5, "kind": "u"}),
    ("lowest", "lowest"): ("vote", {"size": 4, "kind": "d-tree"}),
}


@pytest.fixture
def ctrl_c_midway(monkeypatch):
    """Ctrl-C comes at the solver's second sign of life: a poll, an offer or a bound."""
    budgets, signs = [], []

    def hook(owner, name, before):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: before(a[0]) or method(*a, **k))

    def sign_of_life(source):
        signs.append(source)
        if len(signs) == 2:
            os.kill(os.getpid(), signal.SIGINT)
            while not budgets[0].stopped:
                time.sleep(0.001)

    def arm():
        hook(Budget, "__enter__", budgets.append)
        for owner, name in ((Budget, "expired"), (Incumbent, "offer"), (Incumbent, "prove")):
            hook(owner, name, sign_of_life)
        return budgets

    return arm


@pytest.mark.parametrize(
    ("command", "variant", "solver"),
    [
        (command, variant, solver)
        for command, variant in CASES
        for solver in registry.solvers["exact"][f"{registry.commands[command].problem}/{variant}"]
    ],
)
def test_an_interrupted_solver_brackets_the_optimum(command, variant, solver, ctrl_c_midway):
    data, options = CASES[command, variant]
    solve = getattr(gapless, command)
    optimum = solve(data, workers=1, **options).value
    budgets = ctrl_c_midway()
    result = solve(data, heuristic="none", exact=solver, workers=1, **options)
    assert budgets[0].stopped == "interrupt"
    assert result.stopped == "interrupt" or result.status == "optimal"
    sign = 1 if result.sense == "max" else -1
    assert result.value is None or sign * (optimum - result.value) >= -1e-9
    assert sign * (result.exact.bound - optimum) >= -1e-9
    assert not gapless.verify(result, data, quick=True).mismatches
