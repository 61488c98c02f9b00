from itertools import product

import pandas as pd
import pytest

import gapless


def formula(function, values, count=2, **options):
    rows = [(*row, function(*row)) for row in product(values, repeat=count)]
    frame = pd.DataFrame(rows, columns=[*"abc"[:count], "y"])
    return gapless.decompose(frame, **options).solution["formula"]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (min, "MIN"),
        (max, "MAX"),
        (lambda a, b: a + b, "SUM"),
        (lambda a, b: a == b, "EQUAL"),
        (lambda a, b: "yes" if a != b else "no", "UNEQUAL"),
        (lambda a, b: int(a != b), "UNEQUAL"),
        (lambda a, b: -min(a, b), "f"),
        (lambda a, b: 2 * (a + b), "f"),
        (lambda a, b: a * b, "f"),
    ],
)
def test_a_table_of_numbers_is_named_only_for_what_it_is(function, expected):
    assert formula(function, [1, 2, 10]) == f"y = {expected}(a, b)"


def test_a_named_concept_passes_its_values_on():
    assert formula(lambda a, b, c: max(a + b, c), range(5), 3) == "y = MAX(SUM(a, b), c)"


def test_min_and_max_depend_on_the_declared_order():
    def ordered(order):
        return formula(min, "pqr", order=dict.fromkeys("aby", order))

    assert formula(min, "pqr") == "y = f(a, b)"
    assert (ordered("p,q,r"), ordered("r,q,p")) == ("y = MIN(a, b)", "y = MAX(a, b)")
