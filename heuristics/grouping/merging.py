"""A table whose rows and columns are merged pair by pair, with the loss of every next merge."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import kernel, lean_kernel, should_stop
from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import (
    TINY_DIVISOR,
    beats,
    block_gain,
    divisor,
    objective,
    side_spread,
    spread_of,
)
from gapless.problems.grouping.traits import (
    GINI,
    ORDINAL,
    OVER_COL_SPREAD,
    OVER_MEAN_SPREAD,
    PHI2,
    SYMMETRIC,
    Traits,
)


class MergingSide(NamedTuple):
    """One side's groups, each stored under its lowest atom. A group that is gone has mass 0.

    `loss[a, b - ordinals]` is the gain lost by merging `a` with a later nominal or floating `b`,
    or infinite if that is ruled out, and `least_loss[a]` is at most the least of these.
    `blocked[a]` rules out merging `a` with its next ordinal neighbor. Once `flag` says to
    stop, the losses mean nothing. `scratch` is room for two lines.
    """

    p: Floats
    mass: Floats
    loss: Floats
    least_loss: Floats
    blocked: Bools
    group: Ints
    ordinals: int
    fewest: int
    flipped: bool
    flag: Ints
    scratch: Floats


def lines_of(core: Core, flag: Ints) -> MergingSide:
    """The unmerged rows of `core`. Their losses are filled in by `fill_losses`."""
    atoms, axis = len(core.p), core.rows
    return MergingSide(
        core.p.copy(),
        axis.mass.copy(),
        np.zeros((atoms, atoms - axis.ordinals if axis.fewest < atoms else 0)),
        np.full(atoms, -np.inf),
        np.zeros(atoms, dtype=np.bool_),
        np.arange(atoms),
        axis.ordinals,
        axis.fewest,
        core.flipped,
        flag,
        np.empty((2, core.p.shape[1])),
    )


@lean_kernel
def _phi2_loss(p: float, q: float, p_mass: float, q_mass: float, across: float) -> float:
    return (p * q_mass - q * p_mass) ** 2 / (p_mass * q_mass * (p_mass + q_mass) * across)


@lean_kernel
def _cell_loss(
    traits: Traits, flipped: bool, p: float, q: float, p_mass: float, q_mass: float, across: float
) -> float:
    """The gain lost by merging two cells of a line of the other side, whose mass is `across`."""
    if traits & PHI2:
        return _phi2_loss(p, q, p_mass, q_mass, across)
    if traits & GINI and flipped:
        return -2 * (p - p_mass * across) * (q - q_mass * across) / across
    if traits & GINI:
        return _phi2_loss(p, q, p_mass, q_mass, 1.0)
    return (
        block_gain(traits, flipped, p, p_mass, across)
        + block_gain(traits, flipped, q, q_mass, across)
        - block_gain(traits, flipped, p + q, p_mass + q_mass, across)
    )


@lean_kernel
def _add_losses(
    traits: Traits, lines: MergingSide, other: MergingSide, line: int, sign: float
) -> None:
    """Add to every pair's loss what one line of the other side contributes, or take it away."""
    cells, mass, loss, ordinals = other.p[line], lines.mass, lines.loss, lines.ordinals
    across = other.mass[line]
    for a in range(len(mass)):
        lines.least_loss[a] = -np.inf
        if a % 256 == 255 and should_stop(lines.flag):
            return
        if mass[a] == 0:
            continue
        first, cell, share = max(a + 1, ordinals), cells[a], mass[a]
        losses, later, masses = loss[a, first - ordinals :], cells[first:], mass[first:]
        if traits & PHI2:
            # Without a branch this loop runs on vectors. Nothing reads the loss of a gone group.
            for b in range(len(losses)):
                losses[b] += sign * _phi2_loss(cell, later[b], share, masses[b], across)
            continue
        for b in range(len(losses)):
            if masses[b] > 0:
                losses[b] += sign * _cell_loss(
                    traits, lines.flipped, cell, later[b], share, masses[b], across
                )


@lean_kernel
def fill_losses(traits: Traits, lines: MergingSide, other: MergingSide) -> None:
    for line in range(len(other.mass)):
        if should_stop(lines.flag):
            return
        _add_losses(traits, lines, other, line, 1.0)


@lean_kernel
def _pair_loss(
    traits: Traits, flipped: bool, p: Floats, mass: Floats, across: Floats, a: int, b: int
) -> tuple[float, float]:
    """The gain and the untied pairs that are lost by merging two lines."""
    gain = untied = left_a = left_b = 0.0
    for j in range(len(across)):
        if traits & ORDINAL:
            concordant, discordant = 2 * left_a * p[b, j], 2 * left_b * p[a, j]
            gain += concordant - discordant
            untied += concordant + discordant
            left_a += p[a, j]
            left_b += p[b, j]
        elif across[j] > 0:
            gain += _cell_loss(traits, flipped, p[a, j], p[b, j], mass[a], mass[b], across[j])
    return gain, untied


@lean_kernel
def merge(traits: Traits, lines: MergingSide, other: MergingSide, a: int, b: int) -> None:
    """Merge group `b` into the earlier group `a`."""
    p, mass, loss, ordinals = lines.p, lines.mass, lines.loss, lines.ordinals
    _add_losses(traits, other, lines, a, -1.0)
    _add_losses(traits, other, lines, b, -1.0)
    for j in range(p.shape[1]):
        p[a, j] = other.p[j, a] = p[a, j] + p[b, j]
        p[b, j] = other.p[j, b] = 0.0
    mass[a] += mass[b]
    mass[b] = 0.0
    _add_losses(traits, other, lines, a, 1.0)
    if b < ordinals:
        lines.blocked[a] = lines.blocked[b]
    for atom in range(len(mass)):
        if lines.group[atom] == b:
            lines.group[atom] = a
        low, high = min(atom, a), max(atom, a)
        if (
            mass[atom] > 0
            and low < high
            and high >= ordinals
            and loss[low, high - ordinals] < np.inf
        ):
            lost, _ = _pair_loss(traits, lines.flipped, p, mass, other.mass, low, high)
            loss[low, high - ordinals] = lost
            lines.least_loss[low] = min(lines.least_loss[low], lost)


@lean_kernel
def _margin(traits: Traits, mass: Floats) -> tuple[int, float]:
    """A side's number of groups, and its spread."""
    groups = 0
    for share in mass:
        groups += share > 0
    return groups, side_spread(traits, mass, len(mass))


@lean_kernel
def totals(traits: Traits, rows: MergingSide, cols: MergingSide) -> tuple[float, float, float]:
    """The table's objective, gain and untied pairs."""
    gain = untied = 0.0
    above = rows.scratch[0]
    for j in range(len(above)):
        above[j] = 0.0
    for i in range(len(rows.mass)):
        left_above = left_here = 0.0
        for j in range(len(above) if rows.mass[i] > 0 else 0):
            cell = rows.p[i, j]
            if traits & ORDINAL:
                concordant, discordant = 2 * left_above * cell, 2 * left_here * above[j]
                gain += concordant - discordant
                untied += concordant + discordant
                left_above += above[j]
                left_here += cell
                above[j] += cell
            elif cols.mass[j] > 0:
                gain += block_gain(traits, rows.flipped, cell, rows.mass[i], cols.mass[j])
    height, row_spread = _margin(traits, rows.mass)
    width, col_spread = _margin(traits, cols.mass)
    now = objective(traits, rows.flipped, gain, untied, height, width, row_spread, col_spread)
    return now, gain, untied


@kernel
def _objective_if_merged(
    traits: Traits, lines: MergingSide, other: MergingSide, a: int, b: int
) -> float:
    """From the merged table itself, which takes longer than subtracting the merge's loss."""
    p, mass, saved = lines.p, lines.mass, lines.scratch[1]
    mass_a, mass_b = mass[a], mass[b]
    for j in range(len(saved)):
        saved[j] = p[a, j]
        p[a, j] += p[b, j]
    mass[a], mass[b] = mass_a + mass_b, 0.0
    reached, _, _ = totals(traits, lines, other)
    mass[a], mass[b] = mass_a, mass_b
    for j in range(len(saved)):
        p[a, j] = saved[j]
    return reached


@lean_kernel
def _next_below(losses: Floats, mass: Floats, start: int, least: float) -> int:
    """The next group whose loss is below `least`, or the end."""
    later, masses = losses[start:], mass[start:]
    for step in range(len(later)):
        if (later[step] < least) & (masses[step] > 0):
            return start + step
    return len(mass)


@lean_kernel
def best_merge(
    traits: Traits, lines: MergingSide, other: MergingSide, gain: float, untied: float
) -> tuple[float, int, int]:
    """The objective after this side's best merge, or -1, and the pair. Ties go to the lowest."""
    mass, ordinals, flipped = lines.mass, lines.ordinals, lines.flipped
    groups, spread = _margin(traits, mass)
    across, other_spread = _margin(traits, other.mass)
    # Where no merge changes the divisor more than another, the least loss decides.
    by_loss = bool(traits & SYMMETRIC or (traits & OVER_COL_SPREAD and not flipped))
    common = divisor(traits, flipped, groups - 1, across, spread, other_spread, untied)
    best, best_a, best_b = -1.0, 0, 0
    for a in range(len(mass) if groups > lines.fewest else 0):
        if mass[a] == 0:
            continue
        b = a + 1
        while b < ordinals and mass[b] == 0:
            b += 1
        if b < ordinals and lines.blocked[a]:
            b = ordinals
        end = len(mass)
        if by_loss and not beats((gain - lines.least_loss[a]) / common, best):
            end = ordinals
        else:
            lines.least_loss[a] = np.inf
        while b < end:
            if b < ordinals:
                lost, tied = _pair_loss(traits, flipped, lines.p, mass, other.mass, a, b)
            else:
                if by_loss:
                    b = _next_below(
                        lines.loss[a], mass[ordinals:], b - ordinals, lines.least_loss[a]
                    )
                    b += ordinals
                    if b == end:
                        break
                lost, tied = lines.loss[a, b - ordinals] if mass[b] > 0 else np.inf, 0.0
                lines.least_loss[a] = min(lines.least_loss[a], lost)
            if lost < np.inf:
                below, imprecise = common, False
                if not by_loss:
                    after = spread + spread_of(traits, mass[a] + mass[b])
                    after -= spread_of(traits, mass[a]) + spread_of(traits, mass[b])
                    below = divisor(
                        traits, flipped, groups - 1, across, after, other_spread, untied - tied
                    )
                    # The root in tau-b's divisor hides how small a spread is.
                    imprecise = below < TINY_DIVISOR or (
                        traits & OVER_MEAN_SPREAD != 0 and after < TINY_DIVISOR
                    )
                reached = abs(gain - lost) / below if below > 0 else 0.0
                if imprecise and not should_stop(lines.flag):
                    reached = _objective_if_merged(traits, lines, other, a, b)
                if beats(reached, best):
                    best, best_a, best_b = reached, a, b
            b = max(b + 1, ordinals)
    return best, best_a, best_b
