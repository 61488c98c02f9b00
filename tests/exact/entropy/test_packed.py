"""The searches on packed cells, and each of their bounds, against brute force."""

from functools import cache
from itertools import combinations, count

import numpy as np
import pytest
from brute_force.entropy import Truth, key

from gapless.commands.lowest import Lowest
from gapless.core.budget import Budget
from gapless.exact.entropy import gatherer, top_patterns
from gapless.exact.entropy.packed import chain, lanes, trees
from gapless.exact.entropy.packed.cells import bit_columns, exact_gain, new_cells, pack, split
from gapless.exact.entropy.packed.overlaps import least_part, most_taken, pair_overlaps
from gapless.exact.entropy.packed.policy import can_pack
from gapless.exact.entropy.packed.screen import apply_screen, new_screen
from gapless.exact.entropy.sets import branch_and_bound as set_ranking
from gapless.exact.entropy.tasks import PatternSearch
from gapless.exact.entropy.trees import branch_and_bound as tree_ranking
from gapless.heuristics.entropy.forward import grow
from gapless.search.checkpoint import Checkpoint


@pytest.fixture(autouse=True)
def _packed_cells_alone(monkeypatch):
    for ranking in (set_ranking, tree_ranking):
        monkeypatch.setattr(ranking, "HEAD_START", -1e18)
        monkeypatch.setattr(ranking, "PACKED_SHARE", 1e18)
    monkeypatch.setattr(set_ranking, "_BOUNDING_DELAY", -1e18)
    monkeypatch.setattr(tree_ranking.TreeRanking, "_widen", lambda *_: pytest.fail("it widens"))
    race = tree_ranking.TreeRanking._race

    def scans_only(*arguments):
        both = race(*arguments)
        return both._replace(methods=both.methods[1:])

    monkeypatch.setattr(tree_ranking.TreeRanking, "_race", scans_only)
    monkeypatch.setattr(top_patterns, "grow", lambda *_: [])
    monkeypatch.setattr(gatherer, "_WORK_A_RESTORE", 0)
    monkeypatch.setattr(PatternSearch, "node_effort", 1)


@cache
def data(seed, width):
    """Sparse or dense rows, with near copies, unions and parities, and for some seeds weights."""
    random = np.random.default_rng(seed)
    length, most = [300, 150, 12][seed % 3], [0.12, 0.5][seed % 2]
    rows = random.random((length, width)) < random.uniform(most / 2, most, width)
    for made in range(0, width, 3):
        first, second, third = rows.T[random.choice(width, 3, replace=False)]
        derived = [first, first | second, first ^ second, first | second | third][
            random.integers(4)
        ]
        rows[:, made] = derived ^ (random.random(length) < random.choice([0, 0.02]))
    weights = random.integers(0, 4, length) if seed % 5 == 4 else None
    return rows.astype(int), weights, Truth(rows, weights)


@cache
def scores_of(seed, width, kind, size):
    return data(seed, width)[2].scores(kind, size)


def attributes(seed, width):
    rows, weights, truth = data(seed, width)
    return Lowest(size=1, weight=weights).pose(rows).data, truth


def solved(rows, weights, options, checkpoint=None, **limits):
    command = Lowest(weight=weights, **{"heuristic": "none", **options})
    with Budget(**{"workers": 1, **limits}) as budget:
        budget.checkpoint = checkpoint
        return command.solve(command.pose(rows), budget)


def packed_along(packed, path):
    """The cells of a path, in which each attribute keeps its lane."""
    cells = new_cells(packed, bit_columns(packed), len(path) + 1)
    for level, attribute in enumerate(path):
        split(cells, level, attribute, np.arange(len(packed)))
        pack(cells, level + 1, cells.cell_count[level + 1])
    return cells


def assert_ranks(result, kind, scores, top):
    assert result.status == "optimal"
    found = {key(kind, part.solution): part.value for part in result.parts}
    assert list(found.values()) == pytest.approx(sorted(scores.values())[:top], abs=1e-9)
    assert found == pytest.approx({each: scores[each] for each in found}, abs=1e-9)


def test_bits_are_extracted_alike_without_the_instruction():
    for word, mask in np.random.default_rng(0).integers(0, 2**64, (200, 2), dtype=np.uint64):
        places = [place for place in range(64) if int(mask) >> place & 1]
        expected = sum((int(word) >> place & 1) << rank for rank, place in enumerate(places))
        assert lanes._extract_by_shifts(word, mask) == expected


@pytest.mark.parametrize("seed", range(10))
def test_gains_are_exact_and_the_screen_is_just_below_them(seed):
    packed, truth = attributes(seed, 11)
    for depth in range(5):
        *path, splitter = np.random.default_rng(depth).permutation(11)[: depth + 1].tolist()
        cells = packed_along(packed, path)
        exact = [exact_gain(cells, depth, lane) for lane in range(11)]
        assert exact == pytest.approx([truth.given(lane, path) for lane in range(11)], abs=1e-12)
        left = np.array([truth.given(lane, [*path, splitter]) for lane in range(11)])
        screen = new_screen(cells)
        screen.limits[:11] = left + 1e-12
        assert apply_screen(screen, cells, depth, splitter, 0, 11)[0] == 11
        assert (screen.gains[:11] >= 0.999 * left - 0.04).all()
        screen.limits[:11] = left - 0.041
        assert apply_screen(screen, cells, depth, splitter, 0, 11)[0] == 0


@pytest.mark.parametrize("seed", range(6))
def test_overlaps_never_bound_a_gain_too_high(seed):
    packed, truth = attributes(seed, 7)
    cells = packed_along(packed, [6])
    taken = most_taken(pair_overlaps(cells), np.ones(7, dtype=bool), 3)
    for lane in range(6):
        cell = cells.terms, cells.mass[1, 0], int(cells.ones[1, 0, lane])
        for number in range(4):
            others = combinations(set(range(6)) - {lane}, number)
            least = min(truth.given(lane, [6, *each]) for each in others)
            assert least_part(*cell, taken[lane], number) <= least + 1e-12


@pytest.mark.parametrize("seed", range(0, 20, 2))
@pytest.mark.parametrize("missing", [1, 2, 3])
def test_the_chain_keeps_each_lane_of_a_low_set(seed, missing):
    packed, truth = attributes(seed, 10)
    cells, given = packed_along(packed, [9]), truth.entropy(frozenset([9, 8]))
    bounds = chain.new_chain(chain.taken_by_earlier(pair_overlaps(cells), missing + 2))
    screen, added = new_screen(cells), np.zeros(8)
    for chosen in combinations(range(8), missing):
        screen.limits[:], slack = 2, truth.entropy(frozenset([9, 8, *chosen])) - given + 1e-12
        apply_screen(screen, cells, 1, 8, 0, 8)
        left = chain.bound_by_chain(bounds, screen, cells, 1, 8, 8, missing, slack, added)
        kept = screen.within[:left].tolist()
        assert set(chosen) <= set(kept)
        assert added[kept.index(chosen[-1])] <= slack


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_lowest_sets_are_those_of_brute_force(seed, is_sparse, monkeypatch):
    monkeypatch.setattr(chain, "_SPARSE", 0 if is_sparse else 2)
    width, size = (18, 4) if seed % 2 else (11, 2 + seed // 2 + seed // 4)
    rows, weights, _ = data(seed, width)
    for top, limits in [(1, {}), (8, {}), (40, {"workers": 2, "effort": 3000})]:
        result = solved(rows, weights, {"size": size, "top": top}, **limits)
        assert_ranks(result, "set", scores_of(seed, width, "set", size), top)


@pytest.mark.parametrize("seed", range(3))
def test_sets_that_span_both_halves_of_the_lanes_are_found(seed, monkeypatch):
    monkeypatch.setattr(chain, "_SPARSE", 2)
    monkeypatch.setattr(set_ranking, "_ROUNDS", ())
    random = np.random.default_rng(seed)
    rows = random.random((200, 22)) < 0.5
    for first, second in random.choice(22, (3, 2), replace=False):
        rows[:, first] = rows[:, second] ^ (random.random(200) < 0.15)
    scores = Truth(rows).scores("set", 4)
    for top in (3, 30):
        assert_ranks(solved(rows, None, {"size": 4, "top": top}), "set", scores, top)


def test_no_round_clears_a_parity_of_the_two_lowest_and_the_two_highest(monkeypatch):
    """The first round's cutoff is just below it. Under the second, only two halves hold it."""
    monkeypatch.setattr(chain, "_SPARSE", 2)
    monkeypatch.setattr(set_ranking, "_ROUNDS", (0.74, 0.754))
    rows = np.random.default_rng(0).random((20_000, 18)) < [0.35, 0.35, *[0.42] * 14, 0.5, 0.5]
    rows[:, -1] = rows[:, 0] ^ rows[:, 1] ^ rows[:, -2]
    result = solved(rows, None, {"size": 4, "heuristic": "greedy"})
    assert 0.74 < result.value / result.heuristic.value < 0.754
    assert sorted(map(int, result.solution["attributes"])) == [0, 1, 16, 17]


@pytest.mark.parametrize("seed", range(12))
def test_the_lowest_u_trees_are_those_of_brute_force(seed):
    width, size = [(10, 3), (9, 4), (6, 5), (6, 6)][seed % 4]
    rows, weights, _ = data(seed, width)
    for top, limits in [(1, {}), (25, {"workers": 2, "effort": 3000})]:
        result = solved(rows, weights, {"kind": "u-tree", "size": size, "top": top}, **limits)
        assert_ranks(result, "u-tree", scores_of(seed, width, "u-tree", size), top)


@pytest.mark.parametrize("kind", ["set", "u-tree"])
@pytest.mark.parametrize("seed", range(4))
def test_a_pattern_that_one_turn_finds_twice_takes_one_rank(kind, seed, monkeypatch):
    """The wide beam and the search then report it together."""

    def wide_only(problem, budget, width):
        return grow(problem, budget, width) if width == top_patterns._WIDE_BEAM else []

    monkeypatch.setattr(top_patterns, "grow", wide_only)
    rows = np.random.default_rng(seed).random((100, 8)) < 0.5
    result = solved(rows, None, {"kind": kind, "size": 3, "top": 10})
    assert_ranks(result, kind, Truth(rows).scores(kind, 3), 10)


@cache
def lowest_tree(truth, root, others):
    """By the definition: any children, and any way to share out the other nodes among them."""
    if not others:
        return truth.given(root, [])
    choices = (each for size in range(len(others)) for each in combinations(others, size + 1))
    return min(
        truth.given(root, each) + lowest_forest(truth, each, others - set(each)) for each in choices
    )


@cache
def lowest_forest(truth, roots, others):
    if len(roots) == 1:
        return lowest_tree(truth, roots[0], others)
    shares = (frozenset(each) for size in range(8) for each in combinations(others, size))
    return min(
        lowest_tree(truth, roots[0], each) + lowest_forest(truth, roots[1:], others - each)
        for each in shares
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_lowest_u_tree_of_seven_is_that_of_a_recursion(seed):
    rows, weights, truth = data(seed, 8)
    nodes = map(frozenset, combinations(range(8), 7))
    expected = min(lowest_tree(truth, root, each - {root}) for each in nodes for root in each)
    result = solved(rows, weights, {"kind": "u-tree", "size": 7})
    assert (result.status, result.value) == ("optimal", pytest.approx(expected, abs=1e-9))


@pytest.mark.parametrize("seed", range(6))
def test_each_scan_leaves_bounds_that_hold_for_all_low_trees(seed, monkeypatch):
    rows, weights, truth = data(seed, 6)
    tighten, seen = trees.tightened, []

    def watched(known, given, scanned, widest, cutoff):
        reach = tighten(known, given, scanned, widest, cutoff)
        if widest == 4:
            seen.append((cutoff, reach))
        return reach

    monkeypatch.setattr(trees, "tightened", watched)
    monkeypatch.setattr(tree_ranking, "_STEPS", 1)
    solved(rows, weights, {"kind": "u-tree", "size": 5, "top": 150})
    column = np.argsort(np.argsort(-attributes(seed, 6)[0].entropies, kind="stable")[::-1])
    lowest = sorted(scores_of(seed, 6, "u-tree", 5).items(), key=lambda item: item[1])
    assert seen
    for (nodes, arrows), score in lowest[:400]:
        children = {node: [tail for tail, head in arrows if head == node] for node in nodes}
        for node in nodes:
            subtree = [node]
            for each in subtree:
                subtree += children[each]
            own = sum(truth.given(each, children[each]) for each in subtree)
            for below, around in (reach for cutoff, reach in seen if score <= cutoff):
                assert below[column[node], len(subtree) - 1] <= own + 1e-9
                assert around[column[node], 5 - len(subtree)] <= score - own + 1e-9


@pytest.mark.parametrize(
    ("kind", "width", "size", "values"), [("set", 11, 5, 2), ("set", 11, 5, 3), ("u-tree", 6, 5, 2)]
)
def test_every_slice_brackets_each_rank(kind, width, size, values, monkeypatch):
    """With three values there are no packed cells, and the rounds only give bounds."""
    rows = data(1, width)[0] + (values - 2) * data(7, width)[0]
    scores, text, bounds = Truth(rows).scores(kind, size), "", set()
    monkeypatch.setattr(top_patterns, "grow", lambda *given: grow(*given[:2], width=3))
    for number in count():
        limits = {"workers": 1 + number % 2, "max_polls": 10 + number**2, "effort": 20_000}
        checkpoint = Checkpoint(text)
        result = solved(rows, None, {"kind": kind, "size": size, "top": 3}, checkpoint, **limits)
        for part, score in zip(result.parts, sorted(scores.values()), strict=False):
            assert part.exact.bound - 1e-9 <= score <= part.value + 1e-9
        if not result.stopped:
            break
        text = checkpoint.text()
        bounds.add(result.exact.bound)
    assert_ranks(result, kind, scores, 3)
    assert max(bounds) > 0.75 * result.value


def test_only_two_values_with_small_whole_weights_are_packed():
    rows = data(1, 6)[0]

    def packs(rows, weights):
        return can_pack(Lowest(size=1, weight=weights).pose(rows).data, 4)

    assert packs(rows, np.full(len(rows), 3))
    assert not packs(rows, np.full(len(rows), 0.3))
    assert not packs(rows, np.full(len(rows), 1000))
    assert not packs(rows + rows[::-1], None)
    assert packs(np.eye(900, dtype=int), None)
    assert not packs(np.eye(900, dtype=int), np.full(900, 60))
