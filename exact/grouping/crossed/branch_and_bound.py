"""Branch and bound over the partitions of several predictors, for given groups of the target.

Predictors are taken in order. Each is either left in one group, or split: its atoms are placed one
by one. Two tables follow the placing. Both cross the rows made so far with the current predictor,
whose unplaced atoms count as groups of their own.

- The coarse table stops there. Its gain bounds the groupings that split no later predictor.
- The fine table also crosses all later predictors, unmerged. Its gain bounds all the others.

Both bounds hold because merging rows never raises the gain. Placed atoms never lose a row, and more
rows never lower the divisor, so a gain over the divisor of the rows so far bounds the objective.
"""

from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.crossed.layout import (
    COARSE,
    FINE,
    GAIN,
    TOTAL,
    Goal,
    Path,
    Space,
    Tables,
)
from gapless.heuristics.grouping.shared.objective import (
    CANCELLATION,
    beats,
    block_gain,
    divisor,
    side_spread,
)
from gapless.problems.grouping.traits import Traits

# The effort of one node, and of one share in an entry.
_NODE_EFFORT, _SHARE_EFFORT = 15, 2


@lean_kernel
def search_targets(
    space: Space, goal: Goal, targets: Ints, tables: Tables, path: Path, limit: int
) -> tuple[int, int]:
    """Try each partition of the target, until the effort reaches `limit`.

    Returns the last that raised `best_objective`, or -1, and how many are finished.
    """
    winner, predictors = -1, len(space.fewest)
    for target in range(len(targets)):
        j, entering = path.paused_at[0], path.paused_at[0] < 0
        if entering and path.effort[0] >= limit:
            return winner, target
        if entering:
            _merge_target(space, goal, targets[target], tables, path)
            # This is 0, but a literal would have numba compile every callee twice.
            j = space.start[0]
        parent, path.paused_at[0] = j - 1, -1
        # Depth first. `j` is the predictor being split, and `parent` the last split one before it.
        while j >= 0:
            if entering and not _enter(space, goal, j, parent, tables, path):
                j, entering = parent, False
            elif _next_partition(space, goal, j, tables, path, limit):
                entering = False
                if not _rows_are_large_enough(space, goal, j, tables, path):
                    continue
                if _keep_if_best(space, goal, j, tables, path):
                    winner = target
                if _later_may_win(space, goal, j, _end(space, j), path):
                    j, parent, entering = j + 1, j, True  # split the next one too
            elif path.cursor[j] >= space.start[j]:
                path.paused_at[0] = j
                return winner, target
            elif (
                j + 1 < predictors and space.fewest[j] == 1 and space.start[j] + j >= path.fixed[0]
            ):
                j, parent, entering = j + 1, path.parent[j], True  # leave j in one group
            else:
                j, entering = path.parent[j], False
    return winner, len(targets)


@lean_kernel
def follow_choices(
    space: Space, goal: Goal, target: Ints, choices: Ints, tables: Tables, path: Path
) -> None:
    """Go down a path, so as to go on after it. `paused_at` is -1 if nothing there can win."""
    _merge_target(space, goal, target, tables, path)
    for j in range(len(space.fewest)):
        if space.start[j] + j >= len(choices) or not choices[space.start[j] + j]:
            continue
        if not _enter(space, goal, j, path.paused_at[0], tables, path):
            return
        path.paused_at[0] = j
        path.cursor[j] = min(space.start[j + 1] - 1, len(choices) - j - 2)
        for atom in range(space.start[j], path.cursor[j] + 1):
            path.group[atom] = choices[atom + j + 1]
            if atom + j + 2 < len(choices):
                path.groups[atom + j + 1] = max(path.groups[atom + j], path.group[atom] + 1)
                _place_in_both(space, goal, j, atom, tables, path)


@lean_kernel
def _end(space: Space, j: int) -> int:
    """The position in the path at which all atoms of predictor j are placed."""
    return int(space.start[j + 1]) + j


@lean_kernel
def _objective(space: Space, goal: Goal, gain: float, rows: int, path: Path) -> float:
    return gain / divisor(space.traits, False, rows, goal.cols, 0.0, path.col_spread[0], 0.0)


@lean_kernel
def _may_win(space: Space, goal: Goal, gain: float, rows: int, path: Path) -> bool:
    """Whether a table of at most this gain and at least this many rows can beat the best."""
    upper_bound = _objective(space, goal, gain, max(rows, goal.fewest_rows), path)
    return rows <= goal.most_rows and beats(upper_bound, path.best_objective[0])


@lean_kernel
def _rows_after_split(space: Space, rows: int) -> int:
    """The fewest rows after one more predictor is split."""
    if space.complete:
        return 2 * rows
    # A split that adds no row leaves the table as it was, so only a rule can call for one.
    return rows if space.last_needed >= 0 else rows + 1


@lean_kernel
def _fewest_rows(space: Space, j: int, position: int, path: Path) -> int:
    """The fewest rows once predictor j is split, given the atoms placed so far."""
    return max(int(path.rows[position]), _rows_after_split(space, path.rows_before[j]))


@lean_kernel
def _later_may_win(space: Space, goal: Goal, j: int, position: int, path: Path) -> bool:
    """Whether a grouping that also splits a later predictor can beat the best."""
    if j + 1 == len(space.fewest):
        return False
    rows = _rows_after_split(space, _fewest_rows(space, j, position, path))
    return _may_win(space, goal, path.gain[FINE, position], rows, path)


@lean_kernel
def _may_win_as_last(space: Space, goal: Goal, j: int, position: int, path: Path) -> bool:
    """Whether a grouping that splits no later predictor can beat the best."""
    if j < space.last_needed or (goal.skip_single and path.parent[j] < 0):
        return False
    rows = _fewest_rows(space, j, position, path)
    return _may_win(space, goal, path.gain[COARSE, position], rows, path)


@lean_kernel
def _weigh(traits: Traits, col_mass: Floats, shares: Floats, table: int, entry: int) -> float:
    """Fill in an entry's total and gain, and return the gain."""
    total, gain = 0.0, 0.0
    for col in range(len(col_mass)):
        total += shares[table, entry, col]
    for col in range(len(col_mass)):
        gain += block_gain(traits, False, shares[table, entry, col], total, col_mass[col])
    shares[table, entry, TOTAL] = total
    shares[table, entry, GAIN] = gain
    return gain


@lean_kernel
def _merge_target(space: Space, goal: Goal, groups: Ints, tables: Tables, path: Path) -> None:
    """Fill table 0 with the cells over these groups of the target."""
    for col in range(goal.cols):
        path.col_mass[col] = 0.0
    for cell in range(len(space.p)):
        tables.cell[0, cell] = cell
        for col in range(goal.cols):
            tables.own[0, cell, col] = 0.0
        for atom, col in enumerate(groups):
            tables.own[0, cell, col] += space.p[cell, atom]
            path.col_mass[col] += space.p[cell, atom]
    tables.size[0] = len(space.p)
    path.effort[0] += _SHARE_EFFORT * space.p.size
    path.col_spread[0] = side_spread(space.traits, path.col_mass, goal.cols)


@lean_kernel
def _enter(space: Space, goal: Goal, j: int, parent: int, tables: Tables, path: Path) -> bool:
    """Build predictor j's tables. False if no split of it or of later predictors can win."""
    fine, coarse = 2 * j + 1, 2 * j + 2
    position = space.start[j] + j
    # The fine table sums the parent's fine table by the parent's rows, or else the cells.
    source = 2 * parent + 1 if parent >= 0 else 0
    rows = path.rows[_end(space, parent)] if parent >= 0 else 1
    for entry in range(tables.size[source]):
        path.order[entry] = entry
        path.source_row[entry] = 0
        if parent >= 0:
            path.source_row[entry] = tables.merged_row[source + 1, tables.home[source + 1, entry]]
    path.parent[j] = parent
    path.rows_before[j] = rows
    path.gain[FINE, position] = _sum_entries(space, goal, j, source, fine, tables, path)
    if not _may_win(space, goal, path.gain[FINE, position], _rows_after_split(space, rows), path):
        return False

    # The coarse table sums the fine one, atom by atom.
    listed = 0
    for atom in range(space.start[j], space.start[j + 1]):
        entry = tables.first[FINE, atom]
        while entry >= 0:
            path.order[listed] = entry
            path.source_row[entry] = tables.row[fine, entry]
            listed += 1
            entry = tables.following[fine, entry]
    path.gain[COARSE, position] = _sum_entries(space, goal, j, fine, coarse, tables, path)
    path.groups[position] = path.rows[position] = 0
    path.cursor[j] = space.start[j]
    path.group[space.start[j]] = 1  # one past the first group to try
    return True


@lean_kernel
def _sum_entries(
    space: Space, goal: Goal, j: int, source: int, table: int, tables: Tables, path: Path
) -> float:
    """Sum the source's entries into a table, and return its gain, with room for rounding.

    `order` lists them context by context, by rising atom, except that rows may be interleaved.
    So an entry can only belong with its row's latest one.
    """
    kind = FINE if table == 2 * j + 1 else COARSE
    for row in range(path.rows_before[j]):
        path.latest[row] = -1
    for atom in range(space.start[j], space.start[j + 1]):
        tables.first[kind, atom] = -1
    size = 0
    for index in range(tables.size[source]):
        old = path.order[index]
        cell, row = tables.cell[source, old], path.source_row[old]
        atom, entry = space.atom[j, cell], path.latest[row]
        latest_cell = tables.cell[table, entry] if entry >= 0 else cell
        if kind == FINE and space.suffix[j, latest_cell] != space.suffix[j, cell]:
            entry = -1  # a new context begins
        if entry < 0 or space.atom[j, latest_cell] != atom:
            # A new entry, linked into its context's list and its atom's.
            tables.cell[table, size] = cell
            tables.row[table, size] = row
            tables.previous[table, size] = entry
            tables.following[table, size] = tables.first[kind, atom]
            tables.first[kind, atom] = path.latest[row] = entry = size
            for col in range(goal.cols):
                tables.own[table, entry, col] = 0.0
            size += 1
        tables.home[table, old] = entry
        for col in range(goal.cols):
            tables.own[table, entry, col] += tables.own[source, old, col]
    tables.size[table] = size
    path.effort[0] += _SHARE_EFFORT * tables.size[source] * tables.own.shape[2]
    gain = 0.0
    for entry in range(size):
        gain += _weigh(space.traits, path.col_mass, tables.own, table, entry)
    return gain * (1 + CANCELLATION)


@lean_kernel
def _next_partition(
    space: Space, goal: Goal, j: int, tables: Tables, path: Path, limit: int
) -> bool:
    """Move on to predictor j's next partition that may win, alone or with later splits.

    Without one, `cursor` is before j's atoms at the end, and among them at a pause.
    """
    atom, last = path.cursor[j], space.start[j + 1] - 1
    first = max(space.start[j], path.fixed[0] - j - 1)
    # Invariant: the atoms before `atom` are placed, and its groups above `group[atom]` are done.
    while atom >= first and path.effort[0] < limit:
        path.effort[0] += _NODE_EFFORT
        before, after = atom + j, atom + j + 1
        # Groups are tried from a new one downward. An ordinal atom may join only the latest.
        group = path.group[atom] = path.group[atom] - 1
        if group < 0 or (space.is_ordinal[atom] and group < path.groups[before] - 1):
            atom -= 1
            continue
        path.groups[after] = max(path.groups[before], group + 1)
        if path.groups[after] + last - atom < max(2, space.fewest[j]):
            continue  # too few atoms are left to open the groups that a split needs
        if _breaks_cannot_link(space.cannot_link, path.group, atom):
            continue

        _place_in_both(space, goal, j, atom, tables, path)
        if not (
            _later_may_win(space, goal, j, after, path)
            or _may_win_as_last(space, goal, j, after, path)
        ):
            continue
        if atom < last:
            atom += 1
            path.group[atom] = path.groups[after] + 1
        elif path.rows[after] == _fewest_rows(space, j, after, path):  # the split is not idle
            path.cursor[j] = atom
            return True
    path.cursor[j] = atom if atom >= first else space.start[j] - 1
    return False


@lean_kernel
def _place_in_both(space: Space, goal: Goal, j: int, atom: int, tables: Tables, path: Path) -> None:
    before, after = atom + j, atom + j + 1
    path.rows[after] = path.rows[before]
    path.gain[FINE, after] = path.gain[FINE, before]
    # The fine table is worth its cost only while its bound stands, and it never rises again.
    for kind in range(COARSE, FINE - 1, -1):
        if kind == COARSE or _later_may_win(space, goal, j, after, path):
            _place(space, goal, j, kind, atom, tables, path)


@lean_kernel
def _breaks_cannot_link(cannot_link: Ints, group: Ints, atom: int) -> bool:
    broken = False
    for pair in range(len(cannot_link)):
        broken |= cannot_link[pair, 1] == atom and group[cannot_link[pair, 0]] == group[atom]
    return broken


@lean_kernel
def _place(
    space: Space, goal: Goal, j: int, kind: int, atom: int, tables: Tables, path: Path
) -> None:
    """Pool an atom's entries with its group's. Lower atoms' stay as they are: no undo is needed."""
    table, own, pooled = 2 * j + 1 + kind, tables.own, tables.pooled
    before, after = atom + j, atom + j + 1
    gain, entry, entries = path.gain[kind, before], tables.first[kind, atom], 0
    while entry >= 0:
        entries += 1
        # The mate is the context's latest entry of the same group, and pools all earlier ones.
        mate = tables.previous[table, entry]
        while mate >= 0 and path.group[space.atom[j, tables.cell[table, mate]]] != path.group[atom]:
            mate = tables.previous[table, mate]
        if mate < 0:
            for slot in range(pooled.shape[2]):
                pooled[table, entry, slot] = own[table, entry, slot]
            tables.merged_row[table, entry] = path.rows[after]
            if kind == COARSE:
                path.rows[after] += 1
        else:
            for col in range(goal.cols):
                pooled[table, entry, col] = own[table, entry, col] + pooled[table, mate, col]
            tables.merged_row[table, entry] = tables.merged_row[table, mate]
            gain += _weigh(space.traits, path.col_mass, pooled, table, entry)
            gain -= own[table, entry, GAIN] + pooled[table, mate, GAIN]
        entry = tables.following[table, entry]
    path.gain[kind, after] = gain
    path.effort[0] += _SHARE_EFFORT * entries * pooled.shape[2]


@lean_kernel
def _find_whole_rows(j: int, tables: Tables, path: Path) -> int:
    """Set `path.latest` to the entry that pools all of each row, and return their table."""
    coarse = 2 * j + 2
    for entry in range(tables.size[coarse]):
        path.latest[tables.merged_row[coarse, entry]] = entry
    return coarse


@lean_kernel
def _rows_are_large_enough(space: Space, goal: Goal, j: int, tables: Tables, path: Path) -> bool:
    """Later splits only shrink rows and cells, so a table that fails here is a dead end."""
    if space.min_share == 0 and space.min_cell == 0:
        return True
    table = _find_whole_rows(j, tables, path)
    for row in range(path.rows[_end(space, j)]):
        shares = tables.pooled[table, path.latest[row]]
        if shares[TOTAL] < space.min_share:
            return False
        for col in range(goal.cols):
            if shares[col] < space.min_cell:
                return False
    return True


@lean_kernel
def _keep_if_best(space: Space, goal: Goal, j: int, tables: Tables, path: Path) -> bool:
    """Record the grouping that splits no predictor after j, if it is feasible and the best yet."""
    rows = path.rows[_end(space, j)]
    if j < space.last_needed or rows < goal.fewest_rows:
        return False
    if not _may_win(space, goal, path.gain[COARSE, _end(space, j)], rows, path):
        return False
    # The running gain is only a bound. A small one is lost in the subtractions that led to it.
    table, gain = _find_whole_rows(j, tables, path), 0.0
    for row in range(rows):
        gain += tables.pooled[table, path.latest[row], GAIN]
    if not _may_win(space, goal, gain, rows, path):
        return False
    path.best_objective[0] = _objective(space, goal, gain, rows, path)
    for atom in range(len(path.group)):
        path.best_group[atom] = 0
    while j >= 0:
        for atom in range(space.start[j], space.start[j + 1]):
            path.best_group[atom] = path.group[atom]
        j = path.parent[j]
    return True
