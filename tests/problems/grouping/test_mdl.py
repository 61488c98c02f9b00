import math

import numpy as np
import pytest
from brute_force import mdl
from brute_force.grouping import set_partitions, table_of

from gapless.core.errors import InputError
from gapless.problems.grouping.mdl import MDL, MdlProblem
from gapless.problems.grouping.mdl_terms import factorial_table, group_length, log_factorial


def numbers_of(side, groups):
    group_of = {item: number for number, group in enumerate(groups) for item in group}
    return np.array([group_of[item] for item in side.kept])


def solution_of(problem, rows, cols):
    return numbers_of(problem.rows, rows), numbers_of(problem.cols, cols)


@pytest.mark.parametrize("seed", range(45))
def test_the_feasible_groupings_and_their_values_are_those_of_the_definition(seed):
    problem = mdl.random_problem(seed, most=4)
    expected = list(mdl.groupings(problem))
    for rows, cols, value in expected:
        assert abs(problem.score(solution_of(problem, rows, cols)) - value) < problem.rounding
    allowed = [
        problem.allows(solution_of(problem, rows, cols))
        for rows in set_partitions(problem.rows.kept.tolist())
        for cols in set_partitions(problem.cols.kept.tolist())
    ]
    assert sum(allowed) == len(expected)


@pytest.mark.parametrize("scale", [1, 0.37, 1000, 1e9])
def test_the_terms_for_kernels_add_up_to_the_value(scale):
    counts = np.random.default_rng(0).integers(0, 30, (6, 5)) * scale
    problem = MdlProblem(table_of(counts))
    solution = np.array([0, 1, 1, 2, 0, 1]), np.array([0, 1, 0, 1, 1])
    merged, table = problem.merged(solution), factorial_table(problem.counts)
    length = problem.shape_lengths(3, 2) - sum(log_factorial(n, table) for n in merged.flat)
    for margin, groups in zip((merged.sum(1), merged.sum(0)), solution, strict=True):
        for cases, size in zip(margin, np.bincount(groups), strict=True):
            length += group_length(cases, float(size), table)
    bits = (problem.null_length - length) / np.log(2)
    assert abs(bits - problem.score(solution)) < problem.rounding


def test_many_cases_cost_the_value_no_precision():
    n = 2 * 10**11
    problem = MdlProblem(table_of([[n, n], [n, n]]))
    # By Stirling's formula, whose next terms are near 1 / n.
    dependence = 0.5 * math.log(2 * math.pi * n / 4)
    model = 2 * math.log(2) + math.log(math.comb(4 * n + 3, 3)) - 2 * math.log(4 * n + 1)
    expected = (dependence - model) / math.log(2)
    assert problem.score(([0, 1], [0, 1])) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([[0.4, 0.1], [0.1, 0.4]], "multiply shares"),
        ([[1e12, 1], [1, 1e12]], "at most 1e.12 cases"),
        ([[1e308, 1e308], [1, 1e308]], "at most 1e.12 cases"),
    ],
)
def test_totals_that_are_no_numbers_of_cases_are_refused(counts, message):
    with pytest.raises(InputError, match=message):
        MdlProblem(table_of(counts))


def test_a_merged_table_alone_has_no_value():
    with pytest.raises(InputError, match="one two-way table"):
        MDL.of(np.eye(2))
