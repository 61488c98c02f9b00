"""Finds the subsets on which a quadratic is not negative, as a sphere decoder does.

With s = +1 for an atom inside and -1 outside, and s[0] = 1, the quadratic is written as a radius
minus a sum of squares whose i-th term involves only s[0..i]. Once the first terms exceed the
radius, no choice of the other signs can help.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.problems.compiled import lean_kernel
from gapless.problems.data import Floats, Ints

_RANK = 4


class Decoder(NamedTuple):
    """One search for each level of a stack. Arrays are indexed by [level, position].

    The i-th term is `pivot[i] * (s[i] + factor[i, :i] @ s[:i]) ** 2`, and `slack[i]` is the radius
    less the terms up to i. `inside` and `outside` are the masses so far and `members` the atoms
    inside; `most` holds their limits. `tried` counts a position's signs.
    """

    factor: Floats
    pivot: Floats
    mass: Floats
    sign: Floats
    lean: Floats
    slack: Floats
    inside: Floats
    outside: Floats
    members: Floats
    tried: Ints
    most: Floats
    position: Ints
    vectors: Floats


def decoder_for(levels: int, atoms: int) -> Decoder:
    pivot, mass, sign, lean, slack, inside, outside, members = np.zeros((8, levels, atoms + 2))
    return Decoder(
        np.empty((levels, atoms + 1, atoms + 1)),
        *(pivot, mass, sign, lean, slack, inside, outside, members),
        np.zeros((levels, atoms + 2), dtype=np.int64),
        np.empty((levels, 3)),
        np.zeros(levels, dtype=np.int64),
        np.empty((atoms + 2, _RANK)),
    )


@lean_kernel
def _pull(form: Floats, vectors: Floats, i: int, end: int) -> float:
    """Put the sum of form[i, j] * vectors[j] for j < end in the last row; return its length."""
    length = 0.0
    for axis in range(_RANK):
        total = 0.0
        for j in range(end):
            total += form[i, j] * vectors[j, axis]
        vectors[-1, axis] = total
        length += total * total
    return math.sqrt(length)


@lean_kernel
def factorize(decoder: Decoder, level: int, size: int, constant: float) -> int:
    """Start a search on constant + s' Q s, where the level's `factor` is Q, of zero diagonal.

    For any pivot d > 0, 2 s[i] (a @ s) = d + (a @ s)^2 / d - d (s[i] - a @ s / d)^2, which takes
    the last sign out of the form. So every choice of pivots is valid. Good ones come from unit
    vectors that nearly solve the semidefinite relaxation. Returns the effort.
    """
    form, vectors, pivot = decoder.factor[level], decoder.vectors, decoder.pivot[level]
    for i in range(size + 1):
        for axis in range(_RANK):
            vectors[i, axis] = axis == i % _RANK
    sweeps = min(size * size // 40, 60)
    for _ in range(sweeps):
        for i in range(size + 1):
            length = _pull(form, vectors, i, size + 1)
            for axis in range(_RANK if length > 0 else 0):
                vectors[i, axis] = vectors[-1, axis] / length
    radius, magnitude = constant, abs(constant)
    for i in range(size, 0, -1):
        squares = 0.0
        for j in range(i):
            squares += form[i, j] ** 2
        pivot[i] = max(_pull(form, vectors, i, i), math.sqrt(squares), 1e-150)
        radius += pivot[i] + squares / pivot[i]
        magnitude += pivot[i] + squares / pivot[i]
        for j in range(i - 1, -1, -1):
            ratio = form[i, j] / pivot[i]
            for other in range(j):
                form[j, other] += ratio * form[i, other]
            form[i, j] = -ratio
    decoder.slack[level, 0] = radius + 1e-13 * magnitude
    decoder.sign[level, 0] = 1.0
    decoder.position[level], decoder.tried[level, 1] = 1, 0
    return (size + 2) ** 2 * (4 * sweeps + size // 2 + 10)


@lean_kernel
def next_subset(
    decoder: Decoder, level: int, size: int, first_inside: bool, part: int, parts: int, limit: int
) -> tuple[bool, int]:
    """Move `sign` to the next subset. Returns whether it got there, and the effort.

    The level's position is 0 once there are no more.
    """
    factor, pivot, mass = decoder.factor[level], decoder.pivot[level], decoder.mass[level]
    sign, lean, slack = decoder.sign[level], decoder.lean[level], decoder.slack[level]
    inside, outside, count = decoder.inside[level], decoder.outside[level], decoder.members[level]
    tried, most = decoder.tried[level], decoder.most[level]
    i, effort, shared_at = decoder.position[level], 0, min(size, 12) if parts > 1 else 0
    found = False
    while i > 0 and effort < limit and not found:
        if tried[i] == 2:
            i -= 1
            continue
        if tried[i] == 0:
            total = 0.0
            for j in range(i):
                total += factor[i, j] * sign[j]
            lean[i] = total
            effort += i + 15
        # The sign with the smaller term comes first.
        choice = 1.0 if (lean[i] < 0) == (tried[i] == 0) else -1.0
        tried[i] += 1
        slack[i] = slack[i - 1] - pivot[i] * (choice + lean[i]) ** 2
        if slack[i] < 0:
            i -= 1
            continue
        sign[i] = choice
        inside[i] = inside[i - 1] + (choice > 0) * mass[i]
        outside[i] = outside[i - 1] + (choice < 0) * mass[i]
        count[i] = count[i - 1] + (choice > 0)
        if inside[i] > most[0] or outside[i] > most[1] or count[i] > most[2]:
            continue
        if (i == 1 and first_inside and choice < 0) or (
            i == shared_at and _owner(sign, i, parts) != part
        ):
            continue
        found = i == size
        if not found:
            i += 1
            tried[i] = 0
    decoder.position[level] = i
    return found, effort


@lean_kernel
def _owner(sign: Floats, last: int, parts: int) -> int:
    key = 0
    for i in range(1, last + 1):
        key = 2 * key + (sign[i] > 0)
    return key * 40503 // 256 % parts
