from itertools import product

import numpy as np
import pytest
from brute_force.hierarchy import records

from gapless.problems.errors import InputError, InvalidSolutionError
from gapless.problems.hierarchy.model import Concept
from gapless.problems.hierarchy.problem import Decomposition

ROWS = list(product(range(2), repeat=3))
DATA = records(ROWS, [a & b for a, b, _ in ROWS])
AND, FIRST = np.array([[0, 0], [0, 1]]), np.array([[0, 0], [1, 1]])


def test_cells_are_the_sum_of_the_tables():
    problem = Decomposition(DATA)
    assert (
        problem.score(problem.hierarchy([Concept((0, 1), 2, AND), Concept((3, 2), 2, FIRST)])) == 8
    )


@pytest.mark.parametrize(
    ("concepts", "cause"),
    [
        ([Concept((0, 1), 2, FIRST)], "misclassifies 2"),
        ([Concept((0, 1), 2, AND), Concept((3, 0), 2, FIRST)], "used twice"),
        ([Concept((0,), 2, np.arange(2)), Concept((3, 1), 2, AND)], "two inputs"),
        ([Concept((0, 1), 2, AND), Concept((3,), 2, np.arange(2))], "two inputs"),
        ([Concept((0, 2), 2, AND), Concept((0, 1), 2, AND)], "lead to the root"),
        ([Concept((0, 1), 2, AND[:1])], "a cell for each"),
        ([Concept((0, 1), 1, AND), Concept((3, 2), 2, FIRST[:1])], "does not have"),
        ([Concept((0, 3), 2, AND)], "come before"),
    ],
)
def test_a_hierarchy_outside_the_definition_is_invalid(concepts, cause):
    problem = Decomposition(DATA)
    with pytest.raises(InvalidSolutionError, match=cause):
        problem.score(problem.hierarchy(concepts))


def test_a_fixed_concept_must_occur():
    problem = Decomposition(DATA, fixed={"p": ["x1", "x2"]})
    with pytest.raises(InvalidSolutionError, match="'p' is missing"):
        problem.score(problem.hierarchy([Concept((0, 1), 2, AND)]))


@pytest.mark.parametrize(
    ("fixed", "cause"),
    [
        ({"p": ["x0"]}, "two inputs"),
        ({"y": ["x0", "x1"]}, "no column has"),
        ({"p": ["x0", "z"]}, "no attribute or concept 'z'"),
        ({"p": ["x0", "x1"], "q": ["x1", "x2"]}, "only one concept"),
        ({"p": ["x0", "q"], "q": ["x1", "p"]}, "depends on itself"),
    ],
)
def test_fixed_concepts_must_form_trees(fixed, cause):
    with pytest.raises(InputError, match=cause):
        Decomposition(DATA, fixed=fixed)


def test_a_description_with_false_errors_is_invalid():
    problem = Decomposition(DATA, noisy=True)
    described = problem.describe(problem.hierarchy([Concept((0, 1), 2, FIRST)]))
    assert described["errors"] == 2
    with pytest.raises(InvalidSolutionError, match="2 errors, not 0"):
        problem.parse(described | {"errors": 0})
