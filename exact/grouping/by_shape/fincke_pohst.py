"""Fincke-Pohst enumeration of the subsets on which a quadratic is not negative.

A subset is a vector s of signs: +1 for an atom inside, -1 for one outside, and s[0] = 1 to carry
the linear terms. The quadratic is rewritten as

    radius - sum over i of pivot[i] * (s[i] + factor[i, :i] @ s[:i]) ** 2

The i-th square involves only s[0..i]. So the signs are chosen in order, and a branch ends once its
squares exceed the radius. See Fincke and Pohst, "Improved methods for calculating vectors of short
length in a lattice", Mathematics of Computation 44 (1985).
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints

# The semidefinite relaxation only guides the pivots, so a rough solution will do: vectors of this
# dimension, and a sweep for so many entries of the form, up to a limit.
_RANK = 4
_ENTRIES_PER_SWEEP = 40
_MOST_SWEEPS = 60
# A pivot must be positive, and its square must not underflow.
_LEAST_PIVOT = 1e-150
# What the radius may be off by, as a part of the terms that it sums.
_ROUNDING = 1e-13


class Enumeration(NamedTuple):
    """One enumeration for each level of a stack. Atoms have the positions from 1 on."""

    # The question, which the caller fills in before `factorize`.
    factor: Floats  # [level, i, j]: the form, which is then factorized in place
    mass: Floats  # [level, i]
    most_inside: Floats  # [level]: of the mass
    most_outside: Floats  # [level]: of the mass
    most_members: Floats  # [level]
    # The branch, by [level, i].
    pivot: Floats
    sign: Floats
    offset: Floats  # factor[i, :i] @ sign[:i]
    slack: Floats  # the radius less the squares up to i
    inside: Floats  # the mass up to i
    outside: Floats
    members: Floats  # the atoms inside, up to i
    tried: Ints  # how many of the two signs
    position: Ints  # [level]: where to go on, or 0 at the end
    vectors: Floats  # scratch: a unit vector for each position, and a spare one


def enumeration_for(levels: int, atoms: int) -> Enumeration:
    mass, pivot, sign, offset, slack, inside, outside, members = np.zeros((8, levels, atoms + 2))
    return Enumeration(
        np.empty((levels, atoms + 1, atoms + 1)),
        mass,
        *(np.empty(levels), np.empty(levels), np.empty(levels)),
        *(pivot, sign, offset, slack, inside, outside, members),
        tried=np.zeros((levels, atoms + 2), dtype=np.int64),
        position=np.zeros(levels, dtype=np.int64),
        vectors=np.empty((atoms + 2, _RANK)),
    )


@lean_kernel
def _gradient(form: Floats, vectors: Floats, i: int, end: int) -> float:
    """Put the sum of form[i, j] * vectors[j] for j < end in the spare vector; return its length."""
    length = 0.0
    for axis in range(_RANK):
        total = 0.0
        for j in range(end):
            total += form[i, j] * vectors[j, axis]
        vectors[-1, axis] = total
        length += total * total
    return math.sqrt(length)


@lean_kernel
def factorize(search: Enumeration, level: int, size: int, constant: float) -> int:
    """Start on constant + s' Q s, where the level's `factor` is Q, of zero diagonal.

    Returns the effort.
    """
    form, pivot, vectors = search.factor[level], search.pivot[level], search.vectors
    sweeps = min(size * size // _ENTRIES_PER_SWEEP, _MOST_SWEEPS)
    # The relaxation has unit vectors in place of signs. Turn one at a time to raise the form.
    for i in range(size + 1):
        for axis in range(_RANK):
            vectors[i, axis] = axis == i % _RANK
    for _ in range(sweeps):
        for i in range(size + 1):
            length = _gradient(form, vectors, i, size + 1)
            if length > 0:
                for axis in range(_RANK):
                    vectors[i, axis] = vectors[-1, axis] / length

    radius, magnitude = constant, abs(constant)
    # Take the signs out from the last. With a = form[i, :i] and any pivot d > 0, as s[i]^2 = 1,
    #     2 s[i] (a @ s) = d + (a @ s)^2 / d - d (s[i] - a @ s / d)^2.
    # The middle term's diagonal is constant, and its other entries join the earlier signs' form.
    for i in range(size, 0, -1):
        squares = 0.0
        for j in range(i):
            squares += form[i, j] ** 2
        # The radius is least if the pivot is about |a @ s| at the maximum.
        pivot[i] = max(_gradient(form, vectors, i, i), math.sqrt(squares), _LEAST_PIVOT)
        radius += pivot[i] + squares / pivot[i]
        magnitude += pivot[i] + squares / pivot[i]
        for j in range(i - 1, -1, -1):
            ratio = form[i, j] / pivot[i]
            for other in range(j):
                form[j, other] += ratio * form[i, other]
            form[i, j] = -ratio
    search.slack[level, 0] = radius + _ROUNDING * magnitude
    search.sign[level, 0] = 1.0
    search.position[level] = 1
    search.tried[level, 1] = 0
    return (size + 2) ** 2 * (4 * sweeps + size // 2 + 10)


@lean_kernel
def follow(search: Enumeration, level: int, signs: Ints, tried: Ints) -> None:
    """Go down a path, so as to go on after it."""
    for i in range(1, len(signs) + 1):
        search.tried[level, i], search.sign[level, i] = tried[i - 1], signs[i - 1]
        offset = search.offset[level, i] = _offset(search.factor[level], search.sign[level], i)
        square = search.pivot[level, i] * (signs[i - 1] + offset) ** 2
        search.slack[level, i] = search.slack[level, i - 1] - square
        is_inside, mass = signs[i - 1] > 0, search.mass[level, i]
        search.inside[level, i] = search.inside[level, i - 1] + is_inside * mass
        search.outside[level, i] = search.outside[level, i - 1] + (not is_inside) * mass
        search.members[level, i] = search.members[level, i - 1] + is_inside
    search.position[level] = len(signs)


@lean_kernel
def _offset(factor: Floats, sign: Floats, i: int) -> float:
    total = 0.0
    for j in range(i):
        total += factor[i, j] * sign[j]
    return total


@lean_kernel
def next_subset(
    search: Enumeration, level: int, size: int, first_inside: bool, limit: int
) -> tuple[bool, int]:
    """Move `sign` to the next subset. Returns whether it got there, and the effort."""
    factor, pivot, mass = search.factor[level], search.pivot[level], search.mass[level]
    sign, offset, slack = search.sign[level], search.offset[level], search.slack[level]
    inside, outside, members = search.inside[level], search.outside[level], search.members[level]
    most_inside, most_outside = search.most_inside[level], search.most_outside[level]
    most_members, tried = search.most_members[level], search.tried[level]
    i, effort, found = search.position[level], 0, False
    # Invariant: the signs before i are within the radius and the limits.
    while i > 0 and effort < limit and not found:
        if tried[i] == 2:
            i -= 1
            continue
        # The sign with the smaller square comes first, so if it fails, both do.
        if tried[i] == 0:
            offset[i] = _offset(factor, sign, i)
            choice = 1.0 if offset[i] < 0 else -1.0
            effort += i + 15
        else:
            choice = -sign[i]
        tried[i] += 1
        slack[i] = slack[i - 1] - pivot[i] * (choice + offset[i]) ** 2
        if slack[i] < 0:
            i -= 1
            continue
        sign[i] = choice
        inside[i] = inside[i - 1] + (choice > 0) * mass[i]
        outside[i] = outside[i - 1] + (choice < 0) * mass[i]
        members[i] = members[i - 1] + (choice > 0)
        if inside[i] > most_inside or outside[i] > most_outside or members[i] > most_members:
            continue
        if i == 1 and first_inside and choice < 0:
            continue
        found = i == size
        if not found:
            i += 1
            tried[i] = 0
    search.position[level] = i
    return found, effort
