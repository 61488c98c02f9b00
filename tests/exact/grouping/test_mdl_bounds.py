"""Each of the mdl search's bounds against all that it covers."""

import math
from collections import defaultdict
from functools import cache
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from brute_force.grouping import set_partitions, table_of
from brute_force.mdl import groupings, log_choose, log_factorial, planted_counts, random_problem

from gapless.core.budget import Budget
from gapless.exact.grouping.mdl import cutting, pricing, set_scores, shape_bounds, stirling
from gapless.exact.grouping.mdl.boxes import Boxes, lines_of
from gapless.exact.grouping.mdl.choosing import chosen_scores
from gapless.exact.grouping.mdl.points import Scorer
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.programs import program_for
from gapless.exact.grouping.mdl.shape_bounds import ShapeBounds
from gapless.exact.grouping.mdl.sides import sides_of
from gapless.exact.grouping.splitting import without_pause
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.side import Rules


def finished(work):
    return without_pause(work, Budget())


def remainder(n):
    return log_factorial(n) - n * math.log(n) + n if n else 0.0


def sides_for(counts, ordinal=False, apart=(), **limits):
    problem = MdlProblem(table_of(counts), "mdl", Rules(ordinal=ordinal, apart=apart), **limits)
    return sides_of(problem, core_of(problem), ShapeBounds(problem))


@cache
def values_by_shape(seed):
    problem, values = random_problem(seed, most=4), defaultdict(list)
    for rows, cols, bits in groupings(problem):
        if len(rows) > 1:
            values[len(rows), len(cols)].append(bits * math.log(2))
    return problem, values


def test_ramanujans_bound_is_just_above_the_remainder():
    counts = np.append(0, np.geomspace(1e-6, 1e3, 500))
    errors = stirling.remainder_above(counts) - [remainder(n) for n in counts]
    assert -1e-11 < errors.min() < errors.max() < stirling.REMAINDER_ERROR


@pytest.mark.parametrize("seed", range(6))
def test_remainders_and_overheads_are_bounded_over_all_partitions(seed, monkeypatch):
    cells = np.random.default_rng(seed).geometric(0.5 ** (1 + seed), 6) * (
        0.3 if seed == 1 else 1.0
    )
    cells = np.full(6, 500.0) if seed == 0 else cells
    by_sorting = shape_bounds.least_overheads(cells, 6)
    monkeypatch.setattr(shape_bounds, "_MOST_SORTED", 0)
    closed_form, least = shape_bounds.least_overheads(cells, 6), np.full(7, np.inf)
    for groups in set_partitions(list(range(6))):
        sums, count = [cells[group].sum() for group in groups], len(groups)
        remainders = sum(map(remainder, sums))
        assert remainders <= set_scores.split_remainders(cells[None], count)[0] + 1e-9
        spreads = sum(
            log_choose(n + len(g) - 1, len(g) - 1) for n, g in zip(sums, groups, strict=True)
        )
        least[count] = min(least[count], spreads + remainders)
    assert (closed_form <= least).all()
    assert (by_sorting <= least).all()
    assert by_sorting[1:] == pytest.approx(least[1:], abs=0.05)


def test_every_grouping_lies_within_its_shapes_bounds():
    for seed in range(60):
        problem, values = values_by_shape(seed)
        for shape, nats in values.items():
            bounds = ShapeBounds(problem)
            assert bounds.least < min(nats) <= max(nats) <= bounds.upper[shape] + 1e-8


def test_the_singular_values_bound_a_table_of_equal_blocks_closely():
    problem = MdlProblem(table_of(100 * np.eye(4)))
    halves = np.array([0, 0, 1, 1])
    nats = problem.score((halves, halves)) * math.log(2)
    assert 0 <= ShapeBounds(problem).upper[2, 2] - nats < 6  # It allows for the two empty blocks.


def slacks_of_own_merges(problem):
    """For each grouping, by how much the bound for its row groups exceeds its value."""
    side, _ = sides_of(problem, core_of(problem), ShapeBounds(problem))
    sets = np.flatnonzero(side.lengths < np.inf)
    place = {
        tuple(np.flatnonzero(line[side.axis.atom_of])): index
        for index, line in enumerate(side.members(sets))
    }
    scored = cache(lambda *shape: finished(set_scores._merged_scores(side, sets, *shape)))
    for rows, cols, bits in groupings(problem):
        scores, offset = scored(len(rows), len(cols))
        own = scores[[place[tuple(sorted(group))] for group in rows]].sum()
        yield own + offset - bits * math.log(2)


@pytest.mark.parametrize("seed", range(8))
def test_each_sets_own_merges_bound_every_grouping(seed):
    random = np.random.default_rng(seed)
    counts = planted_counts(random, 3, 5, [8, 30, 300, 3000][seed % 4]) + np.eye(3, 5)
    counts[0] += counts.sum(0) == 0
    columns = Rules(ordinal=seed in (2, 5))
    problem = MdlProblem(table_of(counts * (0.7 if seed > 5 else 1)), "mdl", Rules(), columns)
    assert min(slacks_of_own_merges(problem)) >= -1e-9


def test_sorted_intervals_match_the_best_merges_into_at_most_so_many_groups():
    random = np.random.default_rng(0)
    margin = random.integers(1, 9, (30, 5))
    inside = random.binomial(margin, 0.3)
    order = (inside / margin).argsort(1)
    sorted_lines = (np.take_along_axis(each, order, 1) for each in (inside, margin))
    best = np.full(30, -np.inf)
    for groups in product(range(3), repeat=5):
        members = np.eye(3)[list(groups)]
        x, n = inside @ members + 0.5, margin @ members + 1.5
        best = np.maximum(best, (x * np.log(x / n)).sum(1))
    assert set_scores._best_cuts(*sorted_lines, 3, 1.5) == pytest.approx(best)


def test_each_sets_own_merges_are_tight_for_equal_groups():
    problem = MdlProblem(
        table_of(np.kron([[3, 1], [1, 3]], np.ones((1, 2)))), "mdl", Rules(), Rules(most=2)
    )
    assert 0 <= min(slacks_of_own_merges(problem)) < 0.05


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_diagram_holds_just_the_partitions_above_the_cutoff(ordinal, count):
    side, _ = sides_for(np.arange(1, 13).reshape(6, 2), ordinal)
    scores = np.random.default_rng(count).normal(size=len(side.lengths))
    members = side.members(np.arange(len(scores)))
    index = {tuple(np.flatnonzero(line)): place for place, line in enumerate(members)}
    through = np.full(len(scores), -np.inf)
    for groups in set_partitions(list(range(6))):
        sets = [index.get(tuple(sorted(group))) for group in groups]
        if len(sets) == count and None not in sets:
            through[sets] = np.maximum(through[sets], scores[sets].sum())
    program = program_for(side.family, np.where(members.any(1), scores, -np.inf), count, count)
    finished(program.fill(for_through=True))
    assert program.through(count) == pytest.approx(through)
    assert scores[program.best_path(count)].sum() == pytest.approx(through.max())
    diagram = finished(program.diagram(count, cutoff := through.max() - 1.5, 1000))
    assert diagram.sets.tolist() == np.flatnonzero(through > cutoff).tolist()
    assert diagram.regret == pytest.approx(through.max() - through[diagram.sets])


@pytest.mark.parametrize("seed", range(4))
def test_chosen_scores_bound_each_partition_with_any_path(seed):
    counts = 1 + planted_counts(np.random.default_rng(seed), 5, 4, 200)
    side, other = sides_for(counts)
    program = program_for(other.family, -other.lengths, 2, 3)
    finished(program.fill(for_through=False))
    diagram = finished(program.diagram(2 + seed % 2, -np.inf, 1000))
    sets, gaps = np.arange(1, 31), []
    scores = finished(chosen_scores(side, sets, np.zeros(30), 3, other, diagram))
    for groups in (each for each in set_partitions(list(range(5))) if len(each) == 3):
        path = np.array([sum(1 << atom for atom in group) for group in groups])
        terms = side.block_terms(other.members(diagram.sets) @ side.cells[path].T).sum(1)
        best = diagram.best_path(terms - other.lengths[diagram.sets])[0] - side.lengths[path].sum()
        gaps.append(scores[path - 1].sum() - best)
    assert min(gaps) >= -1e-9


@pytest.mark.parametrize("way", ["dolls", "boxes", "one-sided"])
@pytest.mark.parametrize("seed", range(11))
def test_pricing_finds_every_set_above_the_threshold(way, seed, monkeypatch):
    monkeypatch.setattr(pricing, "ALWAYS_BOXED", 3 if way == "boxes" else 0)
    random, columns = np.random.default_rng(seed), 2 + (seed % 4 == 3)
    counts = planted_counts(random, 9, columns, random.choice([15, 100, 2000])) + np.eye(9, columns)
    counts[:, 0] += counts.sum(1) == 0
    limits = {8: {"min_share": 0.4}, 9: {"min_cell": counts.sum(0).min() / 3}}.get(seed, {})
    apart = [[0, 1, 2], [2, 5]] * (seed == 10)
    side, _ = sides_for(counts * (1.3 if seed == 5 else 1), apart=apart, **limits)
    scorer = Scorer(side, None if way == "one-sided" else np.arange(columns))
    multipliers = scorer.convex(np.eye(9)) - random.normal(0.3, 0.8, 9)
    sets = np.array(list(product((0.0, 1.0), repeat=9)))[1:]
    excess = scorer.scores(sets) - sets @ multipliers
    search = pricing.Pricing(scorer, multipliers, 9)
    assert finished(search.best(excess.max() - 1e-6))[0] == pytest.approx(excess.max(), abs=1e-9)
    for threshold in np.sort(excess)[[-3, -25]] - 1e-7:
        found = finished(search.above(threshold, 5000))
        assert sorted(map(tuple, found)) == sorted(map(tuple, sets[excess > threshold]))
    assert finished(search.above(threshold, 10)) is None


def test_each_doll_is_the_best_convex_part_of_its_atoms():
    random = np.random.default_rng(0)
    side, _ = sides_for(1 + planted_counts(random, 7, 3, 100))
    scorer = Scorer(side, np.arange(3))
    multipliers = scorer.convex(np.eye(7)) - random.random(7)
    sets = side.members(np.arange(128))
    parts = np.maximum.accumulate(scorer.convex(sets) - sets @ multipliers)
    dolls = finished(pricing.Pricing(scorer, multipliers, 7)._dolls())
    assert dolls.ahead == pytest.approx(parts[2 ** np.arange(8) - 1])


@pytest.mark.parametrize(
    "limits", [{}, {"apart": [[0, 1, 2]]}, {"min_share": 0.4}, {"min_cell": 8}]
)
def test_a_box_bounds_each_set_whose_profile_it_holds(limits):
    random = np.random.default_rng(0)
    side, _ = sides_for(np.array([[9, 0], [4, 0], [0, 7], [3, 5], [1, 1], [6, 9]]), **limits)
    scorer, sets = Scorer(side, np.arange(2)), side.members(np.arange(1, 64))
    for members, score in zip(sets, scorer.scores(sets), strict=True):
        first, second, size = members @ scorer.points.cells
        shares = (size - 0.5) / (first + second + size - 0.5), first / (first + second)
        width = np.full(2, random.choice([1e-4, 0.1]))
        low = (np.arcsin(np.sqrt(shares)) - width * random.random(2)).clip(0, np.pi / 2 - width)
        box = Boxes(low[None], width, np.array([[first, second]]))
        for multipliers in (50 - 100 * members, *random.normal(0, 20, (2, 6))):
            _, lines = lines_of(box, scorer, multipliers)
            assert lines.base[0] + lines.gains[0] @ members >= score - members @ multipliers


@pytest.mark.parametrize("plain_rounding", [0, 1])
def test_priced_cuts_bound_each_count_of_groups(plain_rounding, monkeypatch):
    monkeypatch.setattr(cutting, "MOST_PLAIN_ROUNDING", plain_rounding)
    monkeypatch.setattr(cutting, "FIRST_COUNTED", 1)
    counts = np.repeat([[60, 5], [5, 60], [30, 30], [60, 5]], 2, axis=0)
    problem = MdlProblem(table_of(counts), "mdl", Rules(ordinal=True))
    turn = SimpleNamespace(cutoff=None, offer=id, shared=lambda name, key, build: build())
    node = cutting.Cutting((), 0, np.arange(2), np.repeat([-np.inf, 1e9], [2, 7]))
    *_, task = node.expand(Work(problem, ShapeBounds(problem), turn))
    best = np.full(9, -np.inf)
    for rows, _, bits in groupings(problem):
        best[len(rows)] = max(best[len(rows)], bits * math.log(2))
    assert (task.node.upper[2:] - best[2:]).min() == pytest.approx(0, abs=1e-8)
