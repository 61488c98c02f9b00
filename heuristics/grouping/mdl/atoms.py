"""An MDL problem over atoms. Unlike the other measures, it needs cases and not their shares."""

import numpy as np

from gapless.core.data import Floats
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.solution import merge_table


def atom_counts(problem: MdlProblem, core: Core | None = None) -> Floats:
    """The cases in the cells of a core, which by default is the problem's own."""
    core = core or core_of(problem)
    counts = problem.counts.T if core.flipped else problem.counts
    return merge_table(counts, core.rows.atom_of, core.cols.atom_of)


def atom_sizes(axis: Axis) -> Floats:
    """How many categories each atom holds."""
    return np.bincount(axis.atom_of).astype(float)
