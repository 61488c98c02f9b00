"""The joint search's parts, against plain NumPy written from the definitions."""

import itertools
import math

import numpy as np
import pytest
from brute_force.hierarchy import random_table, records

from gapless.core.arrays import Numbered
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.heuristics.hierarchy.joint import messages, walks
from gapless.heuristics.hierarchy.joint.ensemble import Ensemble
from gapless.heuristics.hierarchy.joint.heuristic import joint
from gapless.heuristics.hierarchy.joint.monotone import DESCENT_COST, find_descents, monotone_saving
from gapless.heuristics.hierarchy.joint.moves import Moves
from gapless.heuristics.hierarchy.joint.scoring import Fitter, Model
from gapless.heuristics.hierarchy.joint.soft_trees import lay_out, sites, soft, with_tables
from gapless.instances.generators.hierarchy import planted_truth
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept, attributes_of
from gapless.problems.hierarchy.problem import Decomposition

SIZES = [2, 3, 4, 2, 5, 1]
CLASSES = 3


def examples_of(codes, sizes, labels, weights):
    inputs = dict(enumerate(map(Numbered, codes, sizes)))
    return Examples(inputs, Numbered(labels, CLASSES), weights)


def codes_of(sample):
    return np.array([values.codes for values in sample.inputs.values()])


def random_case(seed, rows):
    random = np.random.default_rng(seed)
    codes = np.array([random.integers(size, size=rows) for size in SIZES], np.int32)
    labels = random.integers(CLASSES, size=rows).astype(np.int32)
    sample = examples_of(codes, SIZES, labels, random.random(rows) + 0.5)
    return sample, Moves(Fitter(sample, Budget()), [1.0] * len(SIZES), seed)


def chances(node, codes):
    left, right = (
        np.eye(size)[codes[source]] if isinstance(source, int) else chances(source, codes)
        for source, size in zip(node.inputs, node.table.shape, strict=False)
    )
    return np.einsum("ea,eb,abv->ev", left, right, node.table)


def log_likelihood(tree, sample, noise):
    label_given_root = (1 - noise) * np.eye(CLASSES)[sample.labels.codes] + noise / CLASSES
    return sample.counts @ np.log((chances(tree, codes_of(sample)) * label_given_root).sum(axis=1))


@pytest.mark.parametrize("rows", [1, 64, 65, 700])
def test_kernels_give_the_likelihood_and_its_gradient(rows):
    sample, moves = random_case(rows, rows)
    tree, space = moves.random_tree(5), moves.fitter.space
    layout = lay_out([tree], moves.fitter._rows)
    plan, tables, gradient = layout.plan, layout.tables, np.empty_like(layout.tables)
    messages.pass_up(plan, tables, space.inside)
    messages.meet_labels(plan, 0.1, space)
    messages.pass_down(plan, tables, space, space.attribute_rows)
    messages.find_gradient(plan, space, gradient)

    exact = log_likelihood(with_tables(tree, tables), sample, 0.1)
    assert messages.log_likelihood(space) == pytest.approx(exact, rel=1e-4)
    nudged = [with_tables(tree, tables + nudge) for nudge in 1e-6 * np.eye(len(tables))]
    slopes = [(log_likelihood(each, sample, 0.1) - exact) / 1e-6 for each in nudged]
    assert gradient == pytest.approx(slopes, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "columns", "values"), [(1, 3, 4), (2, 2, 2), (2, 3, 3), (3, 3, 2)]
)
def test_monotone_tables_are_counted_exactly(rows, columns, values):
    tables = np.array(list(itertools.product(range(values), repeat=rows * columns)))
    tables = tables.reshape(-1, rows, columns)
    rising = [(np.diff(tables, axis=axis) >= 0).all(axis=(1, 2)) for axis in (1, 2)]
    share = np.mean(rising[0] & rising[1])
    assert monotone_saving(rows, columns, values) == pytest.approx(-math.log(share))


@pytest.mark.parametrize(
    ("table", "descents"), [([[2, 0, 1], [1, 0, 0], [2, 1, 2]], 0), ([[0, 1], [1, 0]], 2)]
)
def test_descents_are_counted_under_the_best_order_of_values(table, descents):
    size = len(table)
    layout = lay_out([soft((0, 1), np.eye(size)[table])], [0, size, 2 * size])
    penalties, order = np.empty_like(layout.tables), np.empty(layout.free_row, np.int64)
    find_descents(layout.plan, layout.tables, np.arange(size), order, penalties)
    assert layout.tables @ penalties / 2 == pytest.approx(descents * DESCENT_COST)


@pytest.mark.parametrize("seed", range(3))
def test_any_chain_of_moves_leaves_a_valid_tree(seed):
    _, moves = random_case(seed, 40)
    model = Model(moves.random_tree(3), class_order=(0, 1, 2))
    for _ in range(400):
        model = change.model if (change := moves.any(model)) else model
        concepts = [node for _, node in sites(model.tree) if isinstance(node, Concept)]
        assert len(attributes_of(model.tree)) == len(concepts) + 1
        assert model.tree.cardinality == CLASSES
        assert sorted(model.class_order) == [0, 1, 2]
        for concept in concepts:
            assert concept.table.shape[:2] == tuple(map(moves.size, concept.inputs))
            assert concept.table.min() >= 0
            assert np.allclose(concept.table.sum(axis=2), 1, atol=1e-3)


def test_the_vote_is_a_weighted_mean_and_an_unseen_value_a_mix():
    sample, moves = random_case(0, 5000)
    models = [Model(moves.random_tree(6), noise=noise) for noise in (0.0, 0.3)]
    shares = [moves.shares(attribute) for attribute in range(5)]
    ensemble = Ensemble(models, np.array([0.75, 0.25]), range(5), shares)
    first, second = (chances(model.tree, codes_of(sample)) for model in models)
    expected = 0.75 * first + 0.25 * (0.7 * second + 0.1)
    assert np.allclose(ensemble.probabilities(codes_of(sample).T), expected, atol=1e-5)

    each = ensemble.probabilities(np.array([[0, value, 1, 1, 2] for value in (0, 1, 2, -1)]))
    assert np.allclose(each[-1], shares[1] @ each[:-1], atol=1e-5)


def planted_sample(rows):
    codes = np.random.default_rng(0).integers(3, size=(rows, 5)).astype(np.int32)
    return examples_of(codes.T, [3] * 5, planted_truth(5).classify(codes), np.ones(rows))


def test_many_examples_are_fitted_in_stages():
    sample = planted_sample(4 * walks.FEWEST_EXAMPLES)
    best = walks.search(sample, [1.0] * 5, 0.2, Budget())[0]
    assert (chances(best.tree, codes_of(sample)).argmax(axis=1) == sample.labels.codes).all()


@pytest.mark.parametrize("polls", [0, 1, 30, 300])
def test_a_stopped_search_still_returns_a_model(polls):
    budget = Budget(max_polls=polls)
    models = walks.search(planted_sample(2500), [1.0] * 5, 1.0, budget)
    assert budget.stopped
    assert math.isfinite(models[0].score)


@pytest.mark.parametrize("polls", [None, 0, 40])
def test_the_heuristic_reproduces_every_example_of_an_exact_problem(polls):
    for seed in range(20):
        random = np.random.default_rng(seed)
        sizes = random.choice([1, 2, 3, 4], random.integers(1, 6)).tolist()
        rows, classes = random_table(random, sizes, random.integers(1, 80))
        if seed % 2:
            classes = random.integers(3, size=len(rows)).tolist()
        problem = Decomposition(records(rows, classes, sizes))
        *_, found = joint(problem, Budget(max_polls=polls), effort=0.005)
        assert problem.errors(found) == 0
        assert problem.score(problem.parse(problem.describe(found))) == found.cells


def test_the_heuristic_says_what_it_cannot_take():
    rows = list(itertools.product(range(2), repeat=3))
    fixed = Decomposition(records(rows, list(map(sum, rows))), fixed={"p": ["x0", "x1"]})
    with pytest.raises(InputError, match="cannot keep a fixed one"):
        next(joint(fixed, Budget()))
    wide = Decomposition(records([(v,) for v in range(1001)], [v % 2 for v in range(1001)]))
    with pytest.raises(InputError, match="at most 1,000 values"):
        next(joint(wide, Budget()))
