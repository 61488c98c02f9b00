from pysat.examples.genhard import PHP

from gapless.core.budget import Budget
from gapless.exact.sat import new_solver, run_sat


def test_slices_go_on_until_there_is_an_answer():
    with new_solver() as solver:
        solver.append_formula(PHP(6).clauses[1:])
        assert run_sat(solver, Budget()) is True
        assert run_sat(solver, Budget(), assumptions=[1]) is False


def test_a_stop_or_a_limit_on_conflicts_gives_no_answer():
    with new_solver() as solver:
        solver.append_formula(PHP(12).clauses)
        assert run_sat(solver, Budget(), conflicts=300) is None
        assert 300 <= solver.accum_stats()["conflicts"] < 400
        assert run_sat(solver, Budget(max_polls=2)) is None
