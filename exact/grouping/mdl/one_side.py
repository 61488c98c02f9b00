"""Lists the partitions of the one tabulated side, and hands each on to group the long side."""

from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.grouping.families import Hosts
from gapless.exact.grouping.mdl.clustering import Clustering
from gapless.exact.grouping.mdl.cutting import Cutting
from gapless.exact.grouping.mdl.posing import Work
from gapless.search.tasks import Expansion, Task


def prefix_tasks(work: Work, hosts: Hosts, listed: int) -> list[Task]:
    """A task for each number of groups on the listed side."""
    known = work.cutoff
    program = work.one_sided(hosts, listed, known)
    counts = range(2, program.rest.shape[1])
    nodes = [Prefix(hosts, known, listed, count, (), program.whole) for count in counts]
    tasks = [work.task(node, node.bounds(work).max()) for node in nodes]
    return sorted(tasks, key=lambda task: -task.bound)


class Prefix(NamedTuple):
    """The partitions into so many `groups` that begin with `path`, which leaves `state`."""

    hosts: Hosts
    known: float
    listed: int
    groups: int
    path: tuple[int, ...]
    state: int

    def bounds(self, work: Work) -> Floats:
        """For each number of groups on the long side."""
        side = work.sides(self.hosts)[self.listed]
        program = work.one_sided(self.hosts, self.listed, self.known)
        rest = program.rest[self.state, self.groups - len(self.path)]
        sums = program.scores[list(self.path)].sum() + rest
        upper = sums + side.one_sided[self.groups] + side.remainders[self.groups]
        bounds: Floats = np.minimum(upper, work.bounds.upper.take(self.groups, self.listed))
        return bounds

    def expand(self, work: Work) -> Expansion:
        side, upper = work.sides(self.hosts)[self.listed], self.bounds(work)
        if not (left := self.groups - len(self.path)):
            groups = side.groups(np.array(self.path))
            kind = Cutting if side.core.cols.ordinals else Clustering
            yield work.task(kind(self.hosts, 1 - self.listed, groups, upper), upper.max())
            return
        program = work.one_sided(self.hosts, self.listed, self.known)
        offset = (side.one_sided + side.remainders)[self.groups][upper > work.cutoff]
        offset = offset.max(initial=-np.inf) + program.scores[list(self.path)].sum()
        cutoffs = np.array([work.cutoff - offset])
        _, sets, ends = program.edges(
            np.array([self.state]), cutoffs, left - 1, len(program.scores)
        )
        bounds = offset + program.scores[sets] + program.rest[ends, left - 1]
        for place in np.argsort(-bounds, kind="stable").tolist():
            node = self._replace(path=(*self.path, int(sets[place])), state=int(ends[place]))
            yield work.task(node, bounds[place])
