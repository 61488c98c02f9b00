"""The Metropolis chain. A tree's energy is its cells, and a price for each example that it misses.

A step changes the shape, recolors the concepts around the change, and then refits the tables.
"""

import math
from typing import NamedTuple

from gapless.core.compiled import lean_kernel
from gapless.core.data import Ints
from gapless.heuristics.hierarchy.annealing import MOST_VALUES
from gapless.heuristics.hierarchy.annealing.moves import MOST_TOUCHED, NO_MOVE, Scratch, move
from gapless.heuristics.hierarchy.annealing.recoloring import MOST_COLUMNS, Matrix, recolor
from gapless.heuristics.hierarchy.annealing.trees import (
    LEFT,
    NONE,
    PARENT,
    ROWS,
    SIZE,
    Sets,
    Tree,
    combinations,
    list_nodes,
    pass_down,
    pass_from_root,
    pass_up,
    refit,
    uniform,
)
from gapless.heuristics.hierarchy.bits import count, load

# A recoloring takes the price of an error to be up to so many times higher or lower.
_PRICE_SPREAD = 2.0
# The chance that a concept beside the change is recolored too.
_CHANCE_TO_RECOLOR = 0.35
# A tree is refitted if it would be accepted with so many cells and this share of its errors less.
_HOPED_CELLS, _HOPED_SHARE = 5, 0.3
# One that is accepted as it is has this chance.
_CHANCE_TO_REFIT = 0.3
# About the steps that each cell takes on a block, in a move and in a round of refits.
_MOVE_STEPS, _REFIT_STEPS = 5, 7


class Terms(NamedTuple):
    """What a stretch of the chain runs under. All but the last are in cells."""

    price: float  # of an error
    temperature: float
    rebate: float = 0.0  # for each attribute in use
    widest: int = MOST_VALUES  # the most values that a recoloring leaves


class Chain(NamedTuple):
    """`kept` is the tree that was last accepted, and `trial` the one that is being changed."""

    kept: Tree
    trial: Tree
    sets: Sets
    matrix: Matrix
    scratch: Scratch


@lean_kernel
def advance(chain: Chain, terms: Terms, cutoff: int, most_steps: int) -> tuple[int, int, int]:
    """Returns the kept tree's cells and errors, and the steps, each about one count of a set.

    It ends early at a tree that has no errors and beats the `cutoff`. Cells past that count twice.
    """
    kept, trial, sets, _, (order, _, random) = chain
    price, temperature, rebate, widest = terms
    source, target, blocks = kept, trial, len(sets.values)
    steps, kept_cells, kept_errors, kept_energy = 0, 0, 1, math.inf
    while True:
        nodes, cells = list_nodes(source.links, order)
        _copy(source, target, order, nodes)
        if steps > most_steps or (not kept_errors and kept_cells < cutoff):
            return kept_cells, kept_errors, steps
        source, target = kept, trial
        for node in order[:nodes][::-1]:
            if trial.links[node, LEFT] != NONE:
                pass_up(trial, node, sets.values)
        steps += cells * blocks + len(trial.links)
        if kept_energy < math.inf:
            spent = move(trial, sets, chain.scratch, nodes, price)
            if spent == NO_MOVE:
                continue
            steps += spent + _MOVE_STEPS * cells * blocks
            spread = _PRICE_SPREAD ** (2 * uniform(random) - 1)
            steps += _recolor_touched(chain, price * spread, widest)
        nodes, cells = list_nodes(trial.links, order)
        size = cells + max(cells - cutoff, 0) - rebate * (nodes + 1) / 2
        errors = _errors(trial.links, sets)
        # Metropolis' rule, drawn beforehand so that a hopeless move is given up early.
        limit = kept_energy - temperature * math.log(uniform(random))
        hope = _HOPED_CELLS + _HOPED_SHARE * price * errors
        if size + price * errors <= limit and uniform(random) > _CHANCE_TO_REFIT:
            hope = 0
        while hope and size + price * errors < limit + hope:
            for node in order[:nodes]:
                pass_down(trial, node, sets)
                if trial.links[node, LEFT] != NONE:
                    refit(trial, node, sets, random)
            steps += _REFIT_STEPS * cells * blocks
            before, errors = errors, _errors(trial.links, sets)
            hope = price * (before - errors)
        if size + price * errors <= limit:
            source, target = trial, kept
            kept_cells, kept_errors, kept_energy = cells, errors, size + price * errors


@lean_kernel
def _copy(source: Tree, target: Tree, order: Ints, nodes: int) -> None:
    for node in range(len(source.links)):
        for column in range(SIZE + 1):
            target.links[node, column] = source.links[node, column]
    for node in order[:nodes]:
        if source.links[node, LEFT] != NONE:
            for cell in range(combinations(source.links, node)):
                target.tables[node, cell] = source.tables[node, cell]


@lean_kernel
def _errors(links: Ints, sets: Sets) -> int:
    top, errors = len(links) - 1, 0
    for block in range(len(sets.values)):
        for value in range(links[top, SIZE]):
            given = load(sets.values[block], links[top, LEFT] * ROWS + value)
            errors += count(load(sets.suited[block], top * ROWS + value) & ~given)
    return errors


@lean_kernel
def _recolor_touched(chain: Chain, price: float, widest: int) -> int:
    """Returns the steps. Inputs that stood side by side no longer do, unless they are recolored."""
    kept, trial, sets, matrix, (_, touched, random) = chain
    links, top, steps = trial.links, len(trial.links) - 1, 0
    for place in range(MOST_TOUCHED):
        node = touched[place]
        if node < trial.attributes or node == top or links[node, PARENT] == top:
            continue
        is_due = not place or kept.links[node, SIZE] >= combinations(kept.links, node)
        if not is_due and uniform(random) > _CHANCE_TO_RECOLOR:
            continue
        if combinations(links, node) <= MOST_COLUMNS:
            pass_from_root(trial, links[node, PARENT], sets)
            steps += recolor(trial, node, price, widest, sets, matrix, random)
            pass_up(trial, node, sets.values)
            refit(trial, links[node, PARENT], sets, random)
    return steps
