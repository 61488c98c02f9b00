"""Finds the tables of a tree, or shows that it has none that reproduce the examples."""

from collections.abc import Generator, Sequence

import numpy as np
from pysat.solvers import Solver

from gapless.core.arrays import Numbered, combine
from gapless.core.data import Codes, Ints
from gapless.exact.hierarchy.clauses import TableClauses
from gapless.exact.hierarchy.skeletons import Skeleton
from gapless.exact.sat import sat_slices
from gapless.heuristics.coloring.hint import hint_colors
from gapless.heuristics.hierarchy.draft import tabulate
from gapless.heuristics.hierarchy.partitions import is_narrow
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept, Node

Tables = dict[Skeleton, Codes]

# About the nanoseconds that a step of SAT takes, and a clause to be written.
_STEP_COST, _CLAUSE_COST = 2, 1100
# A round adds this many clashes and a quarter of the examples so far, which keeps rounds few.
_FIRST_CLASHES = 20
# Enough to repay a pause. Many more lists at once would keep the garbage collector busy.
_CLAUSES_AT_ONCE = 150


def pass_cost(examples: Examples, rows: int | None = None) -> int:
    """About the nanoseconds that one partition matrix takes, of all examples or so many `rows`."""
    return 80_000 + (rows or len(examples)) * (30 + 3 * len(examples.inputs))


def colored_tables(examples: Examples, forest: Sequence[Skeleton]) -> Tables | None:
    """Color one table after another. On a complete table that fails only if no tables exist."""
    tables = {}
    for concept in (concept for tree in forest for concept in tree.concepts()):
        bound = tuple(source if source.inputs else source.attribute for source in concept.inputs)
        if not examples.complete and not is_narrow(examples, bound):
            return None
        matrix, columns = examples.matrix(bound)
        colors = hint_colors(matrix)
        if colors.max() >= concept.cardinality:
            return None
        output = Numbered(colors[columns.codes], concept.cardinality)
        tables[concept] = tabulate(examples, bound, output).table
        examples = examples.replaced(bound, {concept: output})
    return tables


def solved_tables(
    examples: Examples, forest: Sequence[Skeleton]
) -> Generator[int, None, Tables | None]:
    """Ask SAT, adding only examples that its last tables got wrong. It yields its costs."""
    inside = [attribute for tree in forest for attribute in tree.attributes()]
    rows = examples.numbered(key for key in examples.inputs if key not in inside)
    inputs = [examples.inputs[key] for key in inside]
    clauses = TableClauses(forest)
    added: set[int] = set()
    # On these small formulas MiniSat takes a third to half of CaDiCaL's time.
    with Solver(name="minisat22") as solver:
        while True:
            for satisfiable, steps in sat_slices(solver):
                yield _STEP_COST * steps + pass_cost(examples)
                if satisfiable is not None:
                    break
            if not satisfiable:
                return None
            tables = clauses.tables(solver.get_model() or [])
            clashes = clashes_under(forest, tables, examples, rows)
            if not len(clashes):
                return tables
            # Examples are sorted, so the first ones share many cells and constrain each other.
            chosen = clashes[: _FIRST_CLASHES + len(added) // 4]
            new = list(set(chosen.ravel().tolist()) - added)
            added.update(new)
            columns = (each.codes[new].tolist() for each in (rows, examples.labels, *inputs))
            for place, (row, label, *values) in enumerate(zip(*columns, strict=True), 1):
                clauses.add(dict(zip(inside, values, strict=True)), row, label)
                if place == len(new) or len(clauses.unsent) >= _CLAUSES_AT_ONCE:
                    solver.append_formula(clauses.unsent)
                    yield _CLAUSE_COST * len(clauses.unsent)
                    clauses.unsent.clear()


def clashes_under(
    forest: Sequence[Skeleton], tables: Tables, examples: Examples, *others: Numbered
) -> Ints:
    """Pairs of examples of different classes, which agree on the trees' values and the `others`."""
    outputs = [_values(tree, tables, examples) for tree in forest]
    return examples.clashes(combine([*others, *outputs], len(examples)))


def drafted(root: Skeleton, tables: Tables, examples: Examples) -> Concept:
    """The tables that the examples reach, with the root's table and the mergers' idle inputs."""

    def draft(node: Skeleton, output: Numbered) -> Concept:
        inputs: dict[Node, Numbered] = {}
        for source in node.inputs:
            values = _values(source, tables, examples)
            inputs[draft(source, values) if source.inputs else source.attribute] = values
        table = Examples(inputs, output, examples.counts)
        return _with_idle(tabulate(table, list(inputs), output, node.fixed_name), node.idle)

    return draft(root, examples.labels)


def _with_idle(merger: Concept, idle: Sequence[Skeleton]) -> Concept:
    if not idle:
        return merger
    partner: Node = idle[0].attribute
    size = idle[0].cardinality
    if len(idle) == 2:
        constant = np.zeros([each.cardinality for each in idle], np.int32)
        partner, size = Concept(tuple(each.attribute for each in idle), 1, constant), 1
    table = np.repeat(merger.table[:, np.newaxis], size, axis=1)
    return Concept((*merger.inputs, partner), merger.cardinality, table)


def _values(node: Skeleton, tables: Tables, examples: Examples) -> Numbered:
    if not node.inputs:
        return examples.inputs[node.attribute]
    cells = tuple(_values(source, tables, examples).codes for source in node.inputs)
    return Numbered(tables[node][cells], node.cardinality)
