"""A hierarchy as a tree with cardinalities, and each concept's table."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from gapless.core.data import Bools, Codes, Variable
from gapless.core.errors import InputError, counted, listed
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node
from gapless.problems.hierarchy.problem import Decomposition
from gapless.render.blocks import Block, Grid, Tree
from gapless.render.shown import ShownResult

MOST_ROWS = 30
MOST_COLUMNS = 12
MOST_TABLES = 30


def blocks(result: ShownResult) -> list[Block]:
    hierarchy: Hierarchy | None = result.best
    if hierarchy is None:
        return _candidates(result)
    shown: list[Block] = [*_facts(result, hierarchy), _tree(hierarchy), "", hierarchy.formula()]
    if result.heuristic and result.heuristic.solution and result.heuristic.value != result.value:
        shown.append(f"the heuristic's: {result.heuristic.solution['formula']}")
    voters = result.details.get("vote", [])
    needed = {hierarchy.attributes[index].name for index in hierarchy.used}
    needed.update(name for voter in voters for name in voter["attributes"])
    if unused := [each.name for each in hierarchy.attributes if each.name not in needed]:
        shown.append(f"not needed: {listed(unused)}")
    if voters:
        shown = [*_vote(voters), *shown]
    return [*shown, *_tables(result.instance, hierarchy), *_candidates(result)]


def graph(result: ShownResult) -> Any:
    if result.best is None:
        raise InputError("this result has no hierarchy")
    return result.best.to_networkx()


def remarks(hierarchy: Hierarchy) -> Iterator[str]:
    """A note for each input without effect, which a reader could find puzzling."""
    for concept in hierarchy.concepts[:-1]:
        if len(concept.inputs) != 2 or concept.cardinality < 2 or concept.name:
            continue
        own, *inputs = (hierarchy.variables[node].name for node in (concept, *concept.inputs))
        for axis in range(2):
            if (concept.table == concept.table.take([0], axis)).all():
                yield (
                    f"{inputs[axis]} has no effect: {own} only merges values of "
                    f"{inputs[1 - axis]}, and a table needs two inputs"
                )
                break


def _vote(voters: list[dict[str, Any]]) -> list[Block]:
    """What a classifier predicts by, where that is more than the hierarchy that is printed."""
    weights: Counter[str] = Counter()
    for voter in voters:
        weights[", ".join(voter["attributes"])] += voter["weight"]
    rows = [[names, f"{weight:.1%}"] for names, weight in weights.most_common()]
    trees = counted(len(voters), "tree")
    return [
        Grid(
            f"Predictions are the vote of {trees} of chances", ["attributes read", "weight"], rows
        ),
        "",
        "Below is the best tree, with each cell's likeliest value. The vote may differ from it.",
    ]


def _facts(result: ShownResult, hierarchy: Hierarchy) -> Iterator[str]:
    details = result.details
    if "errors" in details:
        total = result.instance.examples.counts.sum()
        m = f", with m = {details['m']:g}" if "m" in details else ""
        yield f"training errors: {details['errors']:,g} of {total:,.10g} examples{m}"
    yield f"new concepts: {len(hierarchy.concepts) - 1}"
    if details.get("distance") is not None:
        yield f"distance to the known hierarchy: {details['distance']:.4g}"


def _tree(hierarchy: Hierarchy) -> Tree:
    trees: dict[Node, Tree] = {}
    for node, variable in hierarchy.variables.items():
        label = f"{variable.name}/{len(variable.values)}"
        if isinstance(node, Concept):
            label = f"{label} = {node.function}" if node.function else label
            trees[node] = Tree(label, [trees[source] for source in node.inputs], upward=True)
        else:
            trees[node] = Tree(label)
    return trees[hierarchy.root]


def _tables(problem: Decomposition, hierarchy: Hierarchy) -> Iterator[Block]:
    variables, values = hierarchy.variables, hierarchy.evaluate(problem.codes(hierarchy))
    concepts = hierarchy.concepts[::-1]
    guessed = False
    for concept in concepts[:MOST_TABLES]:
        reached = np.zeros(concept.table.shape, np.bool_)
        reached[tuple(values[source] for source in concept.inputs)] = True
        table, reached, labels = _merged(concept, reached, variables)
        guessed |= not reached.all()
        yield from _grid(concept, table, reached, labels, variables)
    if len(concepts) > MOST_TABLES:
        yield f"... and {counted(len(concepts) - MOST_TABLES, 'more table')}; --json has them all"
    if guessed:
        yield from ("", "No example reaches a cell in brackets.")


def _merged(
    concept: Concept, reached: Bools, variables: dict[Node, Variable]
) -> tuple[Codes, Bools, list[list[str]]]:
    """The table with one slice for all the values of an input that have equal slices."""
    table, labels = concept.table, []
    for axis, source in enumerate(concept.inputs):
        alike: dict[bytes, list[int]] = {}
        for value, cells in enumerate(table.swapaxes(0, axis)):
            alike.setdefault(cells.tobytes(), []).append(value)
        groups = list(alike.values())
        table = table.take([group[0] for group in groups], axis)
        reached = np.stack([reached.take(group, axis).any(axis) for group in groups], axis)
        labels.append([listed(variables[source].values[v] for v in group) for group in groups])
    return table, reached, labels


def _grid(
    concept: Concept,
    table: Codes,
    reached: Bools,
    labels: list[list[str]],
    variables: dict[Node, Variable],
) -> Iterator[Block]:
    """The last input runs across the page if it fits."""
    output, names = variables[concept], [variables[source].name for source in concept.inputs]
    size = counted(concept.table.size, "cell")
    title = f"{output.name} = {concept.function or 'f'}({', '.join(names)}), {size}"
    header = [*names, output.name]
    if len(names) > 1 and len(labels[-1]) <= MOST_COLUMNS:
        *labels, (first, *others) = labels
        header = [*names[:-1], f"{names[-1]}: {first}", *others]
    width = len(header) - len(labels)
    cells = zip(product(*labels), table.reshape(-1, width), reached.reshape(-1, width), strict=True)
    rows = [
        [*inputs, *(_cell(output.values[code], seen) for code, seen in zip(*row, strict=True))]
        for inputs, *row in islice(cells, MOST_ROWS)
    ]
    yield Grid(title, header, rows)
    if hidden := table.size // width - len(rows):
        yield f"... and {counted(hidden, 'more row')}; --json has them all"


def _cell(label: object, reached: bool) -> str:
    return str(label) if reached else f"({label})"


def _candidates(result: ShownResult) -> list[Block]:
    if "candidates" not in result.details:
        return []
    if not (candidates := result.details["candidates"]):
        return ["", "No first split lowers the cells."]
    rows = [
        [rank, *(", ".join(cell) if isinstance(cell, list) else cell for cell in entry.values())]
        for rank, entry in enumerate(candidates, 1)
    ]
    header = ["", *(key.replace("_", " ") for key in candidates[0])]
    return [Grid("Candidates for the first split, the best first", header, rows)]
