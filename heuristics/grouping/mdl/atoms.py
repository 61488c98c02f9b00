"""An MDL problem over atoms. Unlike the other measures, it needs cases and not their shares."""

import numpy as np

from gapless.core.data import Floats
from gapless.heuristics.grouping.shared.atoms import Axis
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import MdlProblem
from gapless.problems.grouping.solution import merge_table


def atom_counts(problem: MdlProblem) -> Floats:
    core = core_of(problem)
    return merge_table(problem.counts, core.rows.atom_of, core.cols.atom_of)


def atom_sizes(axis: Axis) -> Floats:
    """How many categories each atom holds."""
    return np.bincount(axis.atom_of).astype(float)
