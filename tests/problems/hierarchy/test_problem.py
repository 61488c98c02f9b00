from itertools import product

import numpy as np
import pytest
from brute_force.hierarchy import records

from gapless.core.errors import InputError, InvalidSolutionError
from gapless.problems.hierarchy.model import Concept
from gapless.problems.hierarchy.problem import Decomposition

ROWS = list(product(range(2), repeat=3))
DATA = records(ROWS, [a & b for a, b, _ in ROWS])
AND, FIRST = np.array([[0, 0], [0, 1]]), np.array([[0, 0], [1, 1]])
BOTH = Concept((0, 1), 2, AND)


def test_cells_are_the_sum_of_the_tables():
    problem = Decomposition(DATA)
    assert problem.score(problem.hierarchy(Concept((BOTH, 2), 2, FIRST))) == 8


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        (Concept((0, 1), 2, FIRST), "misclassifies 2"),
        (Concept((BOTH, 0), 2, FIRST), "used twice"),
        (Concept((Concept((0,), 2, np.arange(2)), 1), 2, AND), "two inputs"),
        (Concept((BOTH,), 2, np.arange(2)), "two inputs"),
        (Concept((BOTH, Concept((BOTH, 2), 2, FIRST)), 2, AND), "by one path"),
        (Concept((0, 1), 2, AND[:1]), "a cell for each"),
        (Concept((Concept((0, 1), 1, AND), 2), 2, FIRST[:1]), "does not have"),
        (Concept((0, 3), 2, AND), "must exist"),
        (Concept((0, 0), 2, AND), "differ"),
    ],
)
def test_a_hierarchy_outside_the_definition_is_invalid(root, cause):
    problem = Decomposition(DATA)
    with pytest.raises(InvalidSolutionError, match=cause):
        problem.score(problem.hierarchy(root))


def test_a_fixed_concept_must_occur():
    problem = Decomposition(DATA, fixed={"p": ["x1", "x2"]})
    with pytest.raises(InvalidSolutionError, match="'p' is missing"):
        problem.score(problem.hierarchy(BOTH))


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
    described = problem.describe(problem.hierarchy(Concept((0, 1), 2, FIRST)))
    assert described["errors"] == 2
    with pytest.raises(InvalidSolutionError, match="2 errors, not 0"):
        problem.parse(described | {"errors": 0})
