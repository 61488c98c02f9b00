import pickle

import numpy as np
import pytest
from brute_force.grouping import MEASURES, measure, random_counts, table_of
from scipy import stats

from gapless.core.errors import InputError, InvalidSolutionError
from gapless.instances.generators.grouping import noise, uniform
from gapless.problems.grouping import measures
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules

COUNTS = [[9, 1, 2], [5, 5, 0], [1, 9, 4], [0, 2, 8]]


@pytest.mark.parametrize("name", MEASURES)
def test_measures_follow_their_definitions(name):
    for seed in range(10):
        counts = random_counts(np.random.default_rng(seed), 4, 5)
        counts = counts[counts.any(1)][:, counts.any(0)].astype(float)
        assert measures.find_measure(name).of(counts) == pytest.approx(
            measure(name, counts.tolist())
        )


def test_measures_agree_with_scipy():
    counts = np.array(COUNTS)[::-1]
    x, y = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    expected = {
        "tschuprow": stats.contingency.association(counts, "tschuprow"),
        "cramer": stats.contingency.association(counts, "cramer"),
        "tau-b": stats.kendalltau(x, y).statistic,
        "tau-c": stats.kendalltau(x, y, variant="c").statistic,
        "somers-d": stats.somersd(counts).statistic,
    }
    for name, value in expected.items():
        assert measures.find_measure(name).signed(counts * 1.0) == pytest.approx(value)


@pytest.mark.parametrize(
    ("options", "rows", "cause"),
    [
        ({}, [0, 0, 0, 0], "not 1"),
        ({}, [0, 1], "needs a group"),
        ({"rows": Rules(ordinal=True)}, [0, 1, 0, 1], "only neighbors"),
        ({"rows": Rules(most=2)}, [0, 1, 2, 2], "not 3"),
        ({"rows": Rules(unmerged=True)}, [0, 1, 2, 2], "not 3"),
        ({"rows": Rules(together=[[0, 3]])}, [0, 0, 1, 1], "together"),
        ({"rows": Rules(apart=[[0, 1]])}, [0, 0, 1, 1], "apart"),
        ({"min_share": 0.3}, [0, 1, 1, 1], "a group holds less"),
        ({"min_cell": 2}, [0, 0, 1, 1], "a cell holds less"),
    ],
)
def test_a_broken_rule_is_named(options, rows, cause):
    with pytest.raises(InvalidSolutionError, match=cause):
        GroupingProblem(table_of(COUNTS), **options).score((rows, [0, 1, 1]))


@pytest.mark.parametrize(
    "rows", [None, [[0, 1], [2]], [[0, 1], [1, 2, 3]], [[0, 1], [2, 3, 7]], [[0, 1, 2, 3], []]]
)
def test_a_description_must_be_a_partition(rows):
    with pytest.raises(InvalidSolutionError):
        GroupingProblem(table_of(COUNTS)).parse({"rows": rows, "cols": [[0], [1, 2]]})


def test_a_description_round_trips_and_its_sign_is_checked():
    ordinal = Rules(ordinal=True)
    problem = GroupingProblem(table_of([*COUNTS[::-1], [0, 0, 0]]), "gamma", ordinal, ordinal)
    problem = pickle.loads(pickle.dumps(problem))
    described = problem.describe(([7, 7, 3, 3], [1, 0, 0]))
    assert described == {
        "rows": [[0, 1], [2, 3]],
        "cols": [[0], [1, 2]],
        "empty": {"rows": [4], "cols": []},
        "sign": -1,
    }
    assert problem.describe(problem.parse(described)) == described
    with pytest.raises(InvalidSolutionError, match="sign"):
        problem.parse({**described, "sign": 1})


@pytest.mark.parametrize("generator", [noise, uniform])
def test_generators_are_seeded_and_checked(generator):
    first, again, other = (generator(rows=3, cols=4, seed=seed).counts for seed in (1, 1, 2))
    assert (first.shape, first.sum()) == ((3, 4), 10_000)
    assert (first == again).all()
    assert (first != other).any()
    with pytest.raises(InputError):
        generator(rows=10**6, cols=10**6)
