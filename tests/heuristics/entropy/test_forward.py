"""Forward selection against its definition."""

import pytest
from brute_force.entropy import Truth, key, random_data

import gapless
from gapless.commands.lowest import Lowest
from gapless.core.budget import Budget
from gapless.heuristics.entropy import forward


def by_definition(truth, kind, size):
    """Each greedy step as its nodes, its arrows and its score."""

    def score(nodes, arrows):
        if kind == "set":
            return truth.entropy(frozenset(nodes))
        return sum(truth.given(v, [tail for tail, head in arrows if head == v]) for v in nodes)

    nodes, arrows = [], []
    for _ in range(size):
        steps = [
            ([*nodes, new], arrows + link)
            for new in sorted(set(range(truth.width)) - set(nodes))
            for link in [[(old, new) if kind == "d-tree" else (new, old)] for old in sorted(nodes)]
            or [[]]
        ]
        least = min(score(*step) for step in steps)
        nodes, arrows = next(step for step in steps if score(*step) <= least + 1e-12)
        yield nodes, [] if kind == "set" else arrows, least


@pytest.mark.parametrize("kind", ["set", "d-tree", "u-tree"])
@pytest.mark.parametrize("seed", range(12))
def test_greedy_follows_the_definition_and_the_beam_does_no_worse(seed, kind):
    rows, weights = random_data(seed, 7)
    steps = list(by_definition(Truth(rows, weights), kind, 7))
    nodes, arrows, score = steps[4]
    options = {"kind": kind, "exact": "none", "weight": weights}
    greedy = gapless.lowest(rows, size=5, **options)
    assert key(kind, greedy.solution) == key(kind, {"attributes": nodes, "edges": arrows})
    assert gapless.lowest(rows, size=5, heuristic="beam", **options).value <= score + 1e-9
    if kind != "set":
        within = gapless.trees(rows, threshold=abs(score), **options)
        assert within.value == sum(step[2] <= score + 1e-9 for step in steps)


def test_the_beam_finds_a_pair_that_the_greedy_start_misses():
    rows = [[1, 0, 0], [0, 0, 0], [0, 1, 1], [0, 1, 1], [0, 0, 0]]
    greedy, beam = (gapless.lowest(rows, size=2, heuristic=name) for name in ("greedy", "beam"))
    assert greedy.gap.absolute[0] > beam.gap.absolute[1] == 0


def test_a_beam_of_width_1_is_the_greedy_and_width_0_is_refused():
    problem = Lowest(size=2).pose([[1, 0, 0], [0, 0, 0], [0, 1, 1], [0, 1, 1], [0, 0, 0]])
    assert forward.beam(problem, Budget(), width=1) == forward.greedy(problem, Budget())
    assert set(forward.beam(problem, Budget(), width=2, starts=3).nodes) == {1, 2}
    with pytest.raises(gapless.InputError, match="at least 1"):
        forward.beam(problem, Budget(), width=0)
