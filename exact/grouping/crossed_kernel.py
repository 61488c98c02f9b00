"""Branch and bound over the partitions of several predictors, for given groups of the target.

Predictors are taken in order. Each is either left in one group, or has its atoms placed one by
one. Two tables follow the placing. Both cross the rows made so far with the current predictor,
whose unplaced atoms count as groups of their own. The coarse table stops there; the fine one
also crosses all later predictors, unmerged.
"""

from gapless.exact.grouping.crossed_layout import Goal, Path, Space, Tables
from gapless.heuristics.grouping.shared.objective import (
    CANCELLATION,
    beats,
    block_gain,
    divisor,
    group_spread,
)
from gapless.problems.compiled import lean_kernel, should_stop
from gapless.problems.data import Floats, Ints
from gapless.problems.grouping.measure import Traits


@lean_kernel
def search_targets(
    space: Space, goal: Goal, targets: Ints, tables: Tables, path: Path, flag: Ints
) -> int:
    """Try each partition of the target. Return the last that raised `best_merit`, or -1."""
    winner, predictors = -1, len(space.fewest)
    for target in range(len(targets)):
        _merge_target(space, goal, targets[target], tables, path)
        # Plain constants here would have numba compile every callee twice.
        j, parent, fresh = int(space.start[0]), int(space.start[0]) - 1, True
        while j >= 0:
            if should_stop(flag):
                return winner
            if fresh and not _open(space, goal, j, parent, tables, path):
                j, fresh = parent, False
            elif _next_partition(space, goal, j, tables, path, flag):
                fresh = False
                if _rows_are_large_enough(space, goal, j, tables, path):
                    if _keep_if_best(space, goal, j, tables, path):
                        winner = target
                    if _later_may_win(space, goal, j, space.start[j + 1] + j, path):
                        j, parent, fresh = j + 1, j, True
            elif j + 1 < predictors and space.fewest[j] == 1:
                j, parent, fresh = j + 1, path.parent[j], True
            else:
                j, fresh = path.parent[j], False
    return winner


@lean_kernel
def _merit(space: Space, goal: Goal, gain: float, rows: int, path: Path) -> float:
    return gain / divisor(space.traits, False, rows, goal.cols, 0.0, path.col_mass[goal.cols], 0.0)


@lean_kernel
def _may_win(space: Space, goal: Goal, gain: float, rows: int, path: Path) -> bool:
    """Whether a table of at most this gain and at least this many rows can beat the best.

    Merging never raises the gain, and more rows never raise the merit of a given gain.
    """
    bound = _merit(space, goal, gain, max(rows, goal.fewest_rows), path)
    return rows <= goal.most_rows and beats(bound, path.best_merit[0])


@lean_kernel
def _grown(space: Space, rows: int) -> int:
    """The fewest rows after one more predictor is split.

    A split that adds no row leaves the table as it was, so only rules can call for one.
    """
    return 2 * rows if space.complete else rows + (space.last_needed < 0)


@lean_kernel
def _later_may_win(space: Space, goal: Goal, j: int, position: int, path: Path) -> bool:
    rows = _grown(space, max(path.rows[position], _grown(space, path.rows_before[j])))
    return j + 1 < len(space.fewest) and _may_win(space, goal, path.gain[0, position], rows, path)


@lean_kernel
def _may_be_last(space: Space, goal: Goal, j: int, path: Path) -> bool:
    return j >= space.last_needed and not (goal.skip_single and path.parent[j] < 0)


@lean_kernel
def _weigh(
    traits: Traits, cols: int, col_mass: Floats, shares: Floats, table: int, at: int
) -> float:
    """Fill in an entry's total and gain, and return the gain."""
    total, gain = 0.0, 0.0
    for col in range(cols):
        total += shares[table, at, col]
    for col in range(cols):
        gain += block_gain(traits, False, shares[table, at, col], total, col_mass[col])
    shares[table, at, cols], shares[table, at, cols + 1] = total, gain
    return gain


@lean_kernel
def _merge_target(space: Space, goal: Goal, groups: Ints, tables: Tables, path: Path) -> None:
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
    spread = 0.0
    for col in range(goal.cols):
        # Summed, as 1 - share would lose a tiny group to rounding.
        others = 0.0
        for other in range(goal.cols):
            others += path.col_mass[other] if other != col else 0.0
        spread += group_spread(space.traits, path.col_mass[col], others)
    path.col_mass[goal.cols] = spread


@lean_kernel
def _open(space: Space, goal: Goal, j: int, parent: int, tables: Tables, path: Path) -> bool:
    """Build predictor j's tables. False if no split of it or of later predictors can win."""
    source, fine, position = max(0, 2 * parent + 1), 2 * j + 1, space.start[j] + j
    rows = 1 if parent < 0 else path.rows[space.start[parent + 1] + parent]
    for entry in range(tables.size[source]):
        path.order[entry] = entry
        path.source_row[entry] = (
            0 if parent < 0 else tables.merged_row[source + 1, tables.home[source + 1, entry]]
        )
    path.parent[j], path.rows_before[j] = parent, rows
    path.gain[0, position] = _sum_entries(space, goal, j, source, fine, tables, path)
    if not _may_win(space, goal, path.gain[0, position], _grown(space, rows), path):
        return False

    listed = 0
    for atom in range(space.start[j], space.start[j + 1]):
        entry = tables.first[0, atom]
        while entry >= 0:
            path.order[listed], path.source_row[entry] = entry, tables.row[fine, entry]
            listed, entry = listed + 1, tables.following[fine, entry]
    path.gain[1, position] = _sum_entries(space, goal, j, fine, fine + 1, tables, path)
    path.groups[position], path.rows[position] = 0, 0
    path.cursor[j], path.group[space.start[j]] = space.start[j], 1
    return True


@lean_kernel
def _sum_entries(
    space: Space, goal: Goal, j: int, source: int, table: int, tables: Tables, path: Path
) -> float:
    """Sum the source's entries into a table, and return its gain, with room for rounding.

    `order` lists them context by context, by rising atom, except that rows may be interleaved.
    """
    coarse, size = 1 - table % 2, 0
    for row in range(path.rows_before[j]):
        path.latest[row] = -1
    for atom in range(space.start[j], space.start[j + 1]):
        tables.first[coarse, atom] = -1
    for index in range(tables.size[source]):
        old = path.order[index]
        cell, row = tables.cell[source, old], path.source_row[old]
        atom, entry = space.atom[j, cell], path.latest[row]
        known = tables.cell[table, entry] if entry >= 0 else cell
        if not coarse and space.suffix[j, known] != space.suffix[j, cell]:
            entry = -1
        if entry < 0 or space.atom[j, known] != atom:
            tables.cell[table, size], tables.row[table, size] = cell, row
            tables.previous[table, size] = entry
            tables.following[table, size] = tables.first[coarse, atom]
            tables.first[coarse, atom] = path.latest[row] = size
            for col in range(goal.cols):
                tables.own[table, size, col] = 0.0
            entry, size = size, size + 1
        tables.home[table, old] = entry
        for col in range(goal.cols):
            tables.own[table, entry, col] += tables.own[source, old, col]
    tables.size[table], gain = size, 0.0
    for entry in range(size):
        gain += _weigh(space.traits, goal.cols, path.col_mass, tables.own, table, entry)
    return gain * (1 + CANCELLATION)


@lean_kernel
def _next_partition(
    space: Space, goal: Goal, j: int, tables: Tables, path: Path, flag: Ints
) -> bool:
    """Move on to predictor j's next partition that may win, alone or with later splits."""
    atom, last = path.cursor[j], space.start[j + 1] - 1
    while atom >= space.start[j] and not should_stop(flag):
        before, after = atom + j, atom + j + 1
        # Groups are tried from a new one downward. On a scale, only the latest may be joined.
        group = path.group[atom] = path.group[atom] - 1
        if group < 0 or (space.in_scale[atom] and group < path.groups[before] - 1):
            atom -= 1
            continue
        path.groups[after] = max(path.groups[before], group + 1)
        if path.groups[after] + last - atom < max(2, space.fewest[j]):
            continue
        if _joins_a_foe(space.apart, path.group, atom):
            continue

        path.rows[after] = path.rows[before]
        path.gain[0, after] = path.gain[0, before]
        # The fine table is worth its cost only while its bound stands, and it never rises again.
        for coarse in range(1, -1, -1):
            if coarse or _later_may_win(space, goal, j, after, path):
                _place(space, goal, j, coarse, atom, tables, path)
        rows = max(path.rows[after], _grown(space, path.rows_before[j]))
        if _later_may_win(space, goal, j, after, path) or (
            _may_be_last(space, goal, j, path)
            and _may_win(space, goal, path.gain[1, after], rows, path)
        ):
            if atom < last:
                atom += 1
                path.group[atom] = path.groups[after] + 1
            elif path.rows[after] == rows:
                path.cursor[j] = atom
                return True
    return False


@lean_kernel
def _joins_a_foe(apart: Ints, group: Ints, atom: int) -> bool:
    clash = False
    for pair in range(len(apart)):
        clash |= apart[pair, 1] == atom and group[apart[pair, 0]] == group[atom]
    return clash


@lean_kernel
def _place(
    space: Space, goal: Goal, j: int, coarse: int, atom: int, tables: Tables, path: Path
) -> None:
    """Pool an atom's entries with its group's. Lower atoms' stay as they are: no undo is needed."""
    table, cols, after = 2 * j + 1 + coarse, goal.cols, atom + j + 1
    gain, entry = path.gain[coarse, after - 1], tables.first[coarse, atom]
    while entry >= 0:
        mate = tables.previous[table, entry]
        while mate >= 0 and path.group[space.atom[j, tables.cell[table, mate]]] != path.group[atom]:
            mate = tables.previous[table, mate]
        if mate < 0:
            for col in range(cols + 2):
                tables.pooled[table, entry, col] = tables.own[table, entry, col]
            tables.merged_row[table, entry] = path.rows[after]
            path.rows[after] += coarse
        else:
            for col in range(cols):
                added = tables.own[table, entry, col] + tables.pooled[table, mate, col]
                tables.pooled[table, entry, col] = added
            tables.merged_row[table, entry] = tables.merged_row[table, mate]
            gain += _weigh(space.traits, cols, path.col_mass, tables.pooled, table, entry)
            gain -= tables.own[table, entry, cols + 1] + tables.pooled[table, mate, cols + 1]
        entry = tables.following[table, entry]
    path.gain[coarse, after] = gain


@lean_kernel
def _find_whole_rows(j: int, tables: Tables, path: Path) -> int:
    """Set `path.latest` to the entry that pools all of each row, and return their table."""
    table = 2 * j + 2
    for entry in range(tables.size[table]):
        path.latest[tables.merged_row[table, entry]] = entry
    return table


@lean_kernel
def _rows_are_large_enough(space: Space, goal: Goal, j: int, tables: Tables, path: Path) -> bool:
    """Later splits only shrink rows and cells, so a table that fails here is a dead end."""
    if space.min_share == 0 and space.min_cell == 0:
        return True
    table = _find_whole_rows(j, tables, path)
    for row in range(path.rows[space.start[j + 1] + j]):
        shares = tables.pooled[table, path.latest[row]]
        if shares[goal.cols] < space.min_share:
            return False
        for col in range(goal.cols):
            if shares[col] < space.min_cell:
                return False
    return True


@lean_kernel
def _keep_if_best(space: Space, goal: Goal, j: int, tables: Tables, path: Path) -> bool:
    end = space.start[j + 1] + j
    gain, rows = path.gain[1, end], path.rows[end]
    if j < space.last_needed or rows < goal.fewest_rows:
        return False
    if not _may_win(space, goal, gain, rows, path):
        return False
    # The running gain is only a bound. A small one is lost in the subtractions that led to it.
    table, gain = _find_whole_rows(j, tables, path), 0.0
    for row in range(rows):
        gain += tables.pooled[table, path.latest[row], goal.cols + 1]
    if not _may_win(space, goal, gain, rows, path):
        return False
    path.best_merit[0] = _merit(space, goal, gain, rows, path)
    for atom in range(len(path.group)):
        path.best_group[atom] = 0
    while j >= 0:
        for atom in range(space.start[j], space.start[j + 1]):
            path.best_group[atom] = path.group[atom]
        j = path.parent[j]
    return True
