"""The planted trees are the lowest ones, in data of the shape of the paper's course data."""

import pytest

import gapless
from gapless.instances.generators.entropy import planted_edges, planted_trees


@pytest.mark.parametrize(("kind", "size", "alike"), [("d", 7, frozenset), ("u", 5, tuple)])
def test_a_planted_tree_is_recovered(kind, size, alike):
    data = planted_trees(seed=3)
    assert (len(data), len(data.names)) == (2405, 5021)
    result = gapless.lowest(data, kind=f"{kind}-tree", size=size, min_frequency=0.02)
    assert 200 < result.instance.size < 500
    assert result.status == "optimal"
    assert {*map(alike, result.solution["edges"])} == {*map(alike, planted_edges(kind, size, 3))}


def test_a_seed_repeats():
    first, again, other = (planted_trees(50, 20, seed=seed) for seed in (1, 1, 2))
    assert first.items.tolist() == again.items.tolist() != other.items.tolist()
