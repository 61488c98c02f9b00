import json
import math
from fractions import Fraction
from itertools import product

import pytest

import gapless
from gapless.core.gap import Gap
from gapless.render.overview import gap_text


def test_the_intervals_are_those_of_every_optimum_between_best_and_bound():
    steps = 20
    for value, best, bound in product(range(-3, 4), repeat=3):
        low, high = sorted((best, bound))
        optima = [Fraction(step, steps) for step in range(low * steps, high * steps + 1)]
        absolute = [abs(value - optimum) for optimum in optima]
        relative = [
            apart and apart / abs(z) for apart, z in zip(absolute, optima, strict=True) if z
        ]
        if 0 in optima:
            relative.append(math.inf if value else 0)
        ends = [None if end == math.inf else float(end) for end in (min(relative), max(relative))]
        assert Gap.between(value, best, bound) == Gap([min(absolute), max(absolute)], ends)


def test_rounding_noise_is_neither_a_gap_nor_a_divisor():
    assert Gap.between(0.1 + 0.2, 0.3, 0.3) == Gap([0, 0], [0, 0])
    assert Gap.between(1e-16, 0.0, 0.0) == Gap([0, 0], [0, 0])
    assert Gap.between(0.5, 1e-16, 1e-16).relative == [None, None]


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((7, 5, 5), "2 (40.00%)"),
        ((7, 5, 4), "2 to 3 (40.00% to 75.00%)"),
        ((7, 5, 0), "2 to 7 (at least 40.00%)"),
        ((7, 7, 0), "0 to 7"),
        ((7, 0, 0), "7"),
        ((-10, 5, 20), "15 to 30 (150.00% to 300.00%)"),
    ],
)
def test_a_gap_in_words(figures, text):
    assert gap_text(Gap.between(*figures)) == text


class Nearest(gapless.Problem):
    sense = "min"

    def score(self, solution):
        return abs(solution)


def test_an_optimum_of_0_is_stored_and_verified(file):
    def prove(problem, best, budget):
        best.offer(0)
        best.prove(0, "no distance is negative")

    result = gapless.solve(Nearest(), heuristic=lambda problem: 3, exact=prove)
    assert json.loads(result.to_json())["gap"] == {"absolute": [3, 3], "relative": [None, None]}
    stored = gapless.load_result(file(result.to_json(), "result.json"))
    assert stored.gap == result.gap
    assert gapless.verify(result, Nearest()).ok
