import numpy as np
import pytest
from brute_force.coloring import conflict_graph, errors, examples, pose, small_records

from gapless.core.errors import InputError
from gapless.instances.generators.coloring import planted_matrix
from gapless.problems.coloring import matrix as matrices


@pytest.mark.parametrize("seed", range(6))
def test_columns_conflict_when_a_row_gives_them_different_classes(seed):
    records = planted_matrix(rows=3, cols=40 * seed + 5, colors=9, classes=3, seed=seed)
    expected = sorted(map(sorted, conflict_graph(examples(records)).edges))
    assert pose(records).graph.edges().tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_equal_columns_have_the_same_classes_and_blanks(seed):
    records = small_records(seed)
    matrix = pose(records).matrix
    contents = [
        frozenset((row, label) for row, column, label in examples(records) if column == each)
        for each in range(matrix.width)
    ]
    distinct = list(dict.fromkeys(contents))
    assert matrix.equal_columns.codes.tolist() == list(map(distinct.index, contents))


@pytest.mark.parametrize("seed", range(10))
def test_errors_are_the_examples_outside_their_cells_majority(seed):
    records = small_records(seed, noisy=True)
    problem = pose(records, colors=3)
    colors = np.random.default_rng(seed).integers(3, size=problem.size)
    assert problem.score(colors) == errors(examples(records), colors)


def test_combinations_keep_their_order_past_64_bits():
    codes = np.random.default_rng(0).integers(3, size=(50, 90))[np.arange(70) % 50]
    numbered = matrices.combine([(column, 3) for column in codes.T], len(codes))
    assert numbered.codes.tolist() == np.unique(codes, axis=0, return_inverse=True)[1].tolist()


@pytest.mark.parametrize("limit", ["MAX_DISTINCT_COLUMNS", "MAX_CONFLICTS"])
def test_a_conflict_graph_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(matrices, limit, 3)
    with pytest.raises(InputError, match="smaller bound set"):
        pose(planted_matrix(rows=9, cols=9, colors=9)).matrix.conflicts()
