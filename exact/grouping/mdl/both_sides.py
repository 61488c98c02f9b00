"""The search for one shape, where both sides are tabulated.

Each side has a diagram of its partitions that may still win. The groups of either side choose in
the other's diagram, which prunes their own. Once that stalls, the search branches on whether two
atoms share a group. See docs/methods/mdl.md.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.exact.grouping.families import Hosts
from gapless.exact.grouping.mdl.choosing import chosen_scores, likeliest
from gapless.exact.grouping.mdl.diagrams import Diagram
from gapless.exact.grouping.mdl.posing import Work
from gapless.exact.grouping.mdl.programs import Program, TooManyEdgesError, program_for
from gapless.exact.grouping.mdl.set_scores import shape_scores
from gapless.exact.grouping.mdl.sides import MOST_CELLS, Side
from gapless.exact.grouping.splitting import Pausing
from gapless.problems.grouping.solution import SLACK
from gapless.search.tasks import Expansion, Task

# Partitions that need a larger diagram are divided first. This one takes 24 MB.
MOST_EDGES = 1_000_000
# Past this many edges times sets, choosing takes longer than a second program that spares sets.
_COSTLY_CHOOSING = 100_000_000
# Pruning goes on while a round leaves less than this part of the edges.
STALLED = 0.7
# The pair to branch on is found among this many sets, which is more than any partition has.
_BRANCHING_SETS = 1000

Shape: TypeAlias = tuple[int, int]


class Link(NamedTuple):
    """Two atoms of a side share a group, or do not."""

    side: int
    first: int
    second: int
    is_together: bool

    def allows(self, side: Side, sets: Ints) -> Bools:
        pair = np.bincount([self.first, self.second], minlength=len(side.sizes)).astype(float)
        return np.not_equal(side.family.sums(pair)[sets], 1 if self.is_together else 2)


class Candidates(NamedTuple):
    """Sets that may be groups, and for each a bound on the groupings in which it is one."""

    sets: Ints
    bounds: Floats

    def above(self, cutoff: float) -> "Candidates":
        is_kept = self.bounds > cutoff
        return Candidates(self.sets[is_kept], self.bounds[is_kept])


def shape_tasks(work: Work, hosts: Hosts) -> Iterator[Task]:
    """A task for each shape that the one-sided bounds leave open, the highest first."""
    known, bounds = work.cutoff, work.bounds.upper
    for index, side in enumerate(work.sides(hosts)):
        bounds = np.minimum(bounds, side.by_shape(work.one_sided_sums(hosts, index, known)))
    shapes = np.argwhere(bounds > known).tolist()
    for height, width in sorted(shapes, key=lambda shape: -bounds[tuple(shape)]):
        yield work.task(Listing(hosts, known, (height, width)), bounds[height, width])


class Listing(NamedTuple):
    """The groupings of one shape that keep these links, and exceed the value `known`."""

    hosts: Hosts
    known: float
    shape: Shape
    links: tuple[Link, ...] = ()

    def expand(self, work: Work) -> Expansion:
        sides = work.sides(self.hosts)
        candidates = [self._candidates(work, index) for index in range(2)]
        yield 100_000 + 5 * sum(len(side.lengths) for side in sides)
        order = sorted(range(2), key=lambda index: (len(candidates[index].sets), self.shape[index]))
        for listed in order:
            program, offset = yield from self._program(work, listed, candidates[listed].sets)
            yield from program.fill(for_through=False)
            with suppress(TooManyEdgesError):
                count = self.shape[listed]
                most = _most_edges(sides[listed])
                diagram = yield from program.diagram(count, work.cutoff - offset, most)
                if diagram is not None:
                    bound = program.rest[program.whole, count] + offset
                    yield from self._choose(work, listed, diagram, bound, candidates[1 - listed])
                return
            candidates[listed] = yield from self._narrowed(work, listed, program, offset)
        listed = min(order, key=lambda index: len(candidates[index].sets))
        sets, bounds = candidates[listed]
        bound = min(each.bounds.max(initial=-np.inf) for each in candidates)
        yield from self._divided(work, listed, sets, -bounds, bound)

    def _candidates(self, work: Work, index: int) -> Candidates:
        side, count = work.sides(self.hosts)[index], self.shape[index]
        place = count, self.shape[1 - index]
        bounds = work.one_sided(self.hosts, index, self.known).through(count)
        bounds += side.one_sided[place] + side.remainders[place]
        sets = np.flatnonzero(bounds > work.cutoff)
        if side.least_cell:
            # Each block needs the least cell, and an atom of the other side fills only one.
            blocks = (side.cells[sets] / side.least_cell).clip(max=1).sum(1)
            sets = sets[blocks >= place[1] * (1 - SLACK)]
        for link in self.links:
            if link.side == index:
                sets = sets[link.allows(side, sets)]
        return Candidates(sets, bounds[sets])

    def _program(self, work: Work, index: int, sets: Ints) -> Pausing[tuple[Program, float]]:
        """The one-sided bound for this shape, and what to add to its sums."""
        side, count = work.sides(self.hosts)[index], self.shape[index]
        scores, offset = yield from shape_scores(side, sets, count, self.shape[1 - index])
        return _program_over(side, sets, scores, count), offset

    def _narrowed(
        self, work: Work, index: int, program: Program, offset: float
    ) -> Pausing[Candidates]:
        yield from program.fill(for_through=True)
        bounds = program.through(self.shape[index]) + offset
        return Candidates(np.arange(len(bounds)), bounds).above(work.cutoff)

    def _choose(
        self, work: Work, listed: int, diagram: Diagram, bound: float, candidates: Candidates
    ) -> Expansion:
        """Get the second side's diagram by letting its sets choose in the first's."""
        index, sides = 1 - listed, work.sides(self.hosts)
        side, other, count = sides[index], sides[listed], self.shape[index]
        if len(candidates.sets) * len(diagram.label) > _COSTLY_CHOOSING:
            program, offset = yield from self._program(work, index, candidates.sets)
            candidates = yield from self._narrowed(work, index, program, offset)
        sets, bounds = candidates.above(work.cutoff)
        if not len(sets):
            return
        scores = yield from chosen_scores(side, sets, -bounds, count, other, diagram)
        program = _program_over(side, sets, scores, count)
        yield from program.fill(for_through=False)
        fixed = work.bounds.fixed[self.shape]
        if (bound := min(bound, program.rest[program.whole, count] + fixed)) <= work.cutoff:
            return
        _complete(work, side, program.best_path(count), other, diagram, fixed)
        try:
            own = yield from program.diagram(count, work.cutoff - fixed, _most_edges(side))
        except TooManyEdgesError:
            if diagram.is_one_path:
                sets, bounds = yield from self._narrowed(work, index, program, fixed)
                yield from self._divided(work, index, sets, -bounds, bound)
            else:
                yield from self._divided(work, listed, diagram.sets, diagram.regret, bound)
            return
        if own is not None:
            diagrams = (diagram, own) if index else (own, diagram)
            yield work.task(Pruning(self.hosts, self.shape, diagrams, listed), bound)

    def _divided(
        self, work: Work, index: int, sets: Ints, regret: Floats, bound: float
    ) -> Iterator[Task]:
        if bound <= work.cutoff:
            return
        # A better value may have left no sets that overlap. Then their diagram will fit.
        links = _links(work.sides(self.hosts)[index], index, sets, regret)
        for node in [self._replace(links=(*self.links, link)) for link in links] or [self]:
            yield work.task(node, bound)


class Pruning(NamedTuple):
    """The pairs of a path in the rows' diagram and one in the columns'. `chooser` goes first."""

    hosts: Hosts
    shape: Shape
    diagrams: tuple[Diagram, Diagram]
    chooser: int

    def expand(self, work: Work) -> Expansion:
        sides, diagrams = work.sides(self.hosts), list(self.diagrams)
        fixed, bound, left = work.bounds.fixed[self.shape], np.inf, 0.0
        while left < STALLED:
            left = 1.0
            for index in (self.chooser, 1 - self.chooser):
                side, own = sides[index], diagrams[index]
                other = sides[1 - index], diagrams[1 - index]
                count = self.shape[index]
                scores = yield from chosen_scores(side, own.sets, own.regret, count, *other)
                best, path = own.best_path(scores)
                if (bound := min(bound, best + fixed)) <= work.cutoff:
                    return
                _complete(work, side, path, *other, fixed)
                if (pruned := own.above(scores, work.cutoff - fixed)) is None:
                    return
                left *= len(pruned.label) / len(own.label)
                diagrams[index] = pruned
                yield 300_000 + 100 * len(own.label)
        # With one path on each side, that grouping has been offered.
        if open_sides := [index for index in range(2) if not diagrams[index].is_one_path]:
            index = min(open_sides, key=lambda index: len(diagrams[index].label))
            own = diagrams[index]
            for link in _links(sides[index], index, own.sets, own.regret):
                if (part := own.only(link.allows(sides[index], own.sets))) is not None:
                    pair = (diagrams[0], part) if index else (part, diagrams[1])
                    yield work.task(Pruning(self.hosts, self.shape, pair, 1 - index), bound)


def _most_edges(side: Side) -> int:
    return min(MOST_EDGES, MOST_CELLS // len(side.sizes))


def _program_over(side: Side, sets: Ints, scores: Floats, count: int) -> Program:
    all_scores = np.full(len(side.lengths), -np.inf)
    all_scores[sets] = scores
    return program_for(side.family, all_scores, count, count)


def _complete(
    work: Work, side: Side, path: Ints, other: Side, diagram: Diagram, fixed: float
) -> None:
    """Offer a partition of one side with its best match in the other's diagram."""
    terms = side.block_terms(other.members(diagram.sets) @ side.cells[path].T).sum(1)
    terms -= other.lengths[diagram.sets]
    if diagram.reach(terms.reshape(-1, 1))[-1, 0] + fixed - side.lengths[path].sum() > work.cutoff:
        work.offer(side.solution(side.groups(path), other.groups(diagram.best_path(terms)[1])))


def _links(side: Side, index: int, sets: Ints, regret: Floats) -> list[Link]:
    """Both answers for the pair of atoms that is most in doubt, the likelier first."""
    places, weights = likeliest(regret, _BRANCHING_SETS)
    members = side.members(sets[places])
    together = (members.T * weights) @ members
    alone = (members.T * weights) @ (1 - members)
    apart = (alone + alone.T) / 2
    doubt = np.minimum(together, apart) / (together + apart).clip(1e-9)
    first, second = divmod(int(doubt.argmax()), len(doubt))
    if not doubt[first, second] > 0:
        return []
    is_likelier = bool(together[first, second] > apart[first, second])
    return [Link(index, first, second, answer) for answer in (is_likelier, not is_likelier)]
