"""Branch and bound over the partitions of the columns, with the rows unmerged.

A partition's *score* is I - rate H. It is subadditive, so the placed columns' score plus the best
score of the others alone is a bound. Those best scores, the *dolls*, come from the same search
on ever longer suffixes. See docs/methods/information.md, "Russian dolls".
"""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.information.chord_bound import Chords, chord_bound, chord_effort
from gapless.exact.grouping.information.columns import Columns, Groups
from gapless.exact.grouping.information.x_log_x import multiply_add, x_log_x

# The chord bound is tried where the last subtree at that depth took some multiple of its effort.
# That is at least this, and changes by these factors: it holds steady if one try in four prunes.
_LEAST_PAYOFF, _AFTER_FAILURE, _AFTER_SUCCESS = 2.0, 1.26, 0.5


class Goal(NamedTuple):
    """Partitions of the columns from the depth `start` on, into `fewest` to `most` groups."""

    start: int
    fewest: int
    most: int
    least_share: float
    rate: float


class Bounds(NamedTuple):
    """A node at depth d with m groups yet to open scores at most

    the sum of its groups' terms + ahead[d] - opening[d] * least_mass[m].

    A group's term is the sum of x ln x over its line, with these `weights`.
    """

    weights: Floats
    ahead: Floats
    opening: Floats
    least_mass: Floats


class Trail(NamedTuple):
    """Scratch space, by depth."""

    terms: Floats  # of each of the groups' lines
    totals: Floats  # the sum of the groups' terms
    replaced: Ints  # the slot that a column's group had before
    entered: Ints  # the effort at which the search went below this depth
    subtree: Floats  # the effort that it last spent there
    payoff: Floats  # the multiple that the chord bound needs


def bounds_for(columns: Columns, goal: Goal, dolls: list[float]) -> Bounds:
    """`dolls` holds the best scores of the shortest suffixes, from the empty one on."""
    height, start = columns.height, goal.start
    weights = np.ones(columns.lines.shape[1])
    weights[height] = goal.rate - 1
    # A column adds at most its own gain to a doll.
    unsolved = columns.gains[::-1][len(dolls) - 1 :].cumsum()
    ahead = np.concatenate([dolls, dolls[-1] + unsolved])[::-1].copy()
    placed = columns.lines[start:, height].cumsum()
    ahead[start + 1 :] += columns.cross_entropies[start:].cumsum()
    ahead[start + 1 :] -= goal.rate * placed * np.log(placed)
    opening = np.append(-goal.rate * np.log(columns.rest[:-1, height]), 0)
    lightest = np.sort(columns.lines[:, height])[: goal.fewest]
    least_mass = np.append(0, np.maximum(lightest, goal.least_share).cumsum())
    return Bounds(weights, ahead, opening, least_mass)


def trail_for(columns: Columns) -> Trail:
    size = len(columns.rest)
    terms, totals = np.zeros((2, size))
    replaced, entered = np.zeros((2, size), dtype=np.int64)
    subtree, payoff = np.full(size, np.inf), np.full(size, _LEAST_PAYOFF)
    return Trail(terms, totals, replaced, entered, subtree, payoff)


@lean_kernel
def _weigh(columns: Columns, bounds: Bounds, groups: Groups, trail: Trail, depth: int) -> None:
    """Work out the node that `group[depth]` leads to, without entering it."""
    group, lines, term = groups.group[depth], groups.lines, 0.0
    slot = groups.slot[group]
    for i in range(lines.shape[1]):
        lines[depth + 1, i] = lines[slot, i] + columns.lines[depth, i]
    for i in range(lines.shape[1]):
        term = multiply_add(bounds.weights[i], x_log_x(lines[depth + 1, i]), term)
    trail.terms[depth + 1], trail.replaced[depth] = term, slot
    trail.totals[depth + 1] = trail.totals[depth] + (term - trail.terms[slot])
    groups.opened[depth + 1] = max(groups.opened[depth], group + 1)


@lean_kernel
def _keeps_rules(columns: Columns, goal: Goal, groups: Groups, depth: int) -> bool:
    """Whether the node that was just entered can be completed, as far as is quick to tell."""
    for pair in range(len(columns.cannot_link)):
        first, second = columns.cannot_link[pair, 0], columns.cannot_link[pair, 1]
        is_placed = min(first, second) >= goal.start and max(first, second) == depth
        if is_placed and groups.group[first] == groups.group[second]:
            return False
    lacking = 0.0
    for group in range(max(groups.opened[depth + 1], goal.fewest) if goal.least_share else 0):
        lacking += max(goal.least_share - groups.lines[groups.slot[group], columns.height], 0.0)
    return bool(lacking <= columns.rest[depth + 1, columns.height])


@lean_kernel
def next_partitions(
    columns: Columns,
    goal: Goal,
    bounds: Bounds,
    groups: Groups,
    trail: Trail,
    chords: Chords,
    batch: Ints,
    last: int,
    fixed: int,
    cutoff: float,
    limit: int,
) -> tuple[int, int, float, int]:
    """Go on after the path that ends at the depth `last`, and keep its groups before `fixed`.

    With `start` 0, fill `batch` with partitions that score above the cutoff. Otherwise raise the
    cutoff to each. Returns the depth, which is below `fixed` at the end; the partitions listed;
    the cutoff; and the effort.
    """
    group, opened, slot = groups.group, groups.opened, groups.slot
    width, lanes = columns.lines.shape
    depth, count, effort = goal.start, 0, 0
    while count < len(batch) and (depth < last or (depth >= fixed and effort < limit)):
        is_replayed = depth < last
        if not is_replayed:
            last = -1
            # An ordinal column joins the last group, or opens the next.
            first = opened[depth] - 1 if depth < columns.ordinals else 0
            group[depth] = max(group[depth] + 1, first)
            if group[depth] > opened[depth] or group[depth] == goal.most:
                depth -= 1
                if depth >= fixed:
                    slot[group[depth]] = trail.replaced[depth]
                    trail.subtree[depth] = effort - trail.entered[depth]
                continue
        _weigh(columns, bounds, groups, trail, depth)
        slot[group[depth]] = depth + 1
        if is_replayed:
            depth += 1
            continue
        effort += 20 + lanes
        missing = max(goal.fewest - opened[depth + 1], 0)
        score = trail.totals[depth + 1] + bounds.ahead[depth + 1]
        score -= bounds.opening[depth + 1] * bounds.least_mass[missing]
        is_open = score > cutoff and missing < width - depth
        is_open = is_open and _keeps_rules(columns, goal, groups, depth)
        if is_open and depth + 1 == width:
            is_open = False
            if goal.start:
                cutoff = score
            else:
                for each in range(width):
                    batch[count, columns.order[each]] = group[each]
                count += 1
        elif is_open:
            cost = chord_effort(columns, opened[depth + 1], depth + 1)
            if trail.payoff[depth] * cost < trail.subtree[depth]:
                bound = chord_bound(columns, groups, chords, depth + 1, goal.rate, cutoff)
                is_open = bound > cutoff
                factor = _AFTER_FAILURE if is_open else _AFTER_SUCCESS
                trail.payoff[depth] = max(trail.payoff[depth] * factor, _LEAST_PAYOFF)
                effort += cost
        if is_open:
            trail.entered[depth] = effort
            depth += 1
            group[depth] = -1
        else:
            slot[group[depth]] = trail.replaced[depth]
    return depth, count, cutoff, effort
