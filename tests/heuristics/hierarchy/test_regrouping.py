from itertools import islice

import numpy as np
import pytest
from brute_force.hierarchy import records

from gapless.core.arrays import Numbered, combine
from gapless.core.budget import Budget
from gapless.heuristics.hierarchy import rebuilding
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.regrouping import corrected, groups_below, informative_groups
from gapless.instances.generators.hierarchy import planted_hierarchy, planted_truth
from gapless.problems.hierarchy.model import attributes_of
from gapless.problems.hierarchy.problem import Decomposition

GROUPS = [(0, 3, 6, 9), (1, 4, 7, 10), (2, 5, 8, 11)]


@pytest.fixture(scope="module")
def sample():
    """Of three random tables, which do not split further, and their rounded mean."""
    random = np.random.default_rng(0)
    rows = random.integers(3, size=(3000, 12))
    values = [random.integers(3, size=(3,) * 4)[tuple(rows[:, group].T)] for group in GROUPS]
    return Decomposition(records(rows, (sum(values) + 1) // 3))


def test_the_groups_that_say_most_together_are_found(sample):
    assert sorted(informative_groups(sample.examples, 100)) == GROUPS


def test_random_values_are_corrected_until_they_tell_the_class(sample):
    examples, random = sample.examples, np.random.default_rng(0)
    guesses = {
        g: Numbered(random.integers(5, size=81)[examples.numbered(g).codes], 5) for g in GROUPS
    }
    values = corrected(examples, guesses)
    assert not len(examples.clashes(combine(list(values.values()), len(examples))))


def test_a_walk_finds_wide_tables_that_hint_cannot(sample, monkeypatch):
    monkeypatch.setattr(rebuilding, "_CHANCE_OF_NEW_GROUPS", 1)
    problem = sample
    *_, (found, _) = islice(
        rebuilding.rebuilt(problem, None, Budget(), np.random.default_rng(0)), 6
    )
    assert problem.score(found) <= 3 * 81 + 27 < hint(problem, Budget()).cells


def test_subtrees_are_grouped_up_to_a_size():
    examples, root = Decomposition(planted_hierarchy(6, 3)).examples, planted_truth(6, 3).root
    assert list(groups_below(root, examples, 8)) == []
    assert {len(attributes_of(each)) for each in groups_below(root, examples, 9)} == {2}
