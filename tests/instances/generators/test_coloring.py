from itertools import combinations

import pytest

import gapless
from gapless.core.errors import InputError
from gapless.instances.generators.coloring import random_graph


def test_density_runs_from_no_edges_to_all():
    assert not len(random_graph(vertices=6, density=0).edges)
    edges = random_graph(vertices=6, density=1).edges.tolist()
    assert sorted(map(tuple, edges)) == list(combinations(range(6), 2))


def test_the_seed_decides_the_graph():
    one, same, other = (random_graph(vertices=20, seed=seed).edges.tolist() for seed in (1, 1, 2))
    assert one == same != other


def test_planted_colors_are_found():
    assert gapless.color("planted_graph:vertices=60,colors=5").value == 5
    assert gapless.color("planted_matrix:rows=40,cols=30,colors=4", bound="col").value == 4


@pytest.mark.parametrize(
    "spec",
    [
        "random_graph:vertices=1000000",
        "random_graph:vertices=0",
        "random_graph:vertices=5,density=2",
        "planted_graph:vertices=5,colors=0",
        "planted_matrix:rows=5,cols=5,colors=2,share=0",
    ],
)
def test_bad_arguments_are_refused(spec):
    with pytest.raises(InputError):
        gapless.color(spec)
