"""Every registered solver keeps the contract, and the contract notices one that does not."""

from functools import cache

import pytest

import gapless
from gapless import registry
from gapless.testing import check_solver

# An instance of each problem. Its optimum comes from the default solver, which that problem's own
# tests compare with brute force.
INSTANCES = {
    "grouping/table": ("group", "noise:rows=5,cols=5,seed=3", {}),
    "grouping/mdl": ("group", "hair_eye", {"measure": "mdl"}),
    "grouping/crossed": ("group", "lenses", {"rows": "age,astigmatism", "cols": "contact-lenses"}),
    "coloring/colors": ("color", "random_graph:vertices=22,seed=1", {}),
    "coloring/errors": ("color", "max_min", {"bound": "x1,x2", "colors": 2}),
    "hierarchy/smallest": ("decompose", "lenses", {}),
    "entropy/sets": ("sets", "lenses", {"threshold": 3}),
    "entropy/trees": ("trees", "lenses", {"threshold": 3, "kind": "u"}),
    "entropy/lowest": ("lowest", "lenses", {"size": 3, "kind": "d-tree", "top": 2}),
    "summary": (
        "summarize",
        "vote",
        {"columns": "crime,mx-missile,el-salvador-aid,physician-fee-freeze,Class"},
    ),
}
registry.commands.loaded()
REGISTERED = [
    (key, side, name)
    for side, tables in registry.solvers.items()
    for key, table in list(tables.items())
    for name in table.loaded()
    if table.entry(name).origin == registry.BUILT_IN
]


@cache
def solved(key):
    command, data, options = INSTANCES[key]
    result = gapless.run(command, data, **options)
    assert result.status == "optimal"
    return result.instance, result.value


@pytest.mark.parametrize(("key", "side", "name"), REGISTERED)
def test_a_registered_solver_keeps_the_contract(key, side, name, scheduler):
    problem, optimum = solved(key)
    check_solver(problem, side, name, optimum, scheduler=scheduler)


class Digit(gapless.Problem):
    sense = "max"

    def score(self, solution):
        return solution


def exhausted_even_if_stopped(problem, best, budget):
    for digit in range(10):
        if budget.expired():
            break
        best.offer(digit)
    best.prove_exhausted("counting")


def too_tight(problem, best):
    best.offer(8)
    best.prove(8, "a guess")


def gives_up(problem, best):
    best.offer(9)


@pytest.mark.parametrize(
    ("solver", "fault"),
    [
        (exhausted_even_if_stopped, "poll 0: it denies"),
        (too_tight, "beats its bound"),
        (gives_up, "without a proof"),
    ],
)
def test_the_contract_catches_a_faulty_solver(solver, fault):
    with pytest.raises(AssertionError, match=fault):
        check_solver(Digit(), "exact", solver, optimum=9)
