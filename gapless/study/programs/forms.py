"""Instances as programs read them, and solutions as they print them. All numbering is from 0."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gapless.core.data import Graph, Records, Table, Variable
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.core.problem import Json, Problem
from gapless.problems.coloring.problem import ColoringProblem, FewestErrors
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import EntropyProblem, Enumeration
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Side
from gapless.problems.hierarchy.model import Concept, Node
from gapless.problems.hierarchy.problem import Decomposition

# Low-entropy data is kept sparse. Written out in full, this many cells take about 600 MB.
_MOST_CELLS = 200_000_000


def instance_json(problem: Problem[Any], options: Json, read: Callable[[], Any]) -> str:
    """A built-in problem as it was posed, and any other as the data that `read` gives."""
    content = _posed(problem) or _data(read())
    if isinstance(problem, Enumeration) and problem.survey:
        options = options | problem.survey["suggested"]
    head = {"problem": problem.key(), "sense": problem.sense, "options": options}
    try:
        return json.dumps(head | content, default=lambda array: array.tolist()) + "\n"
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"the data of {problem.key()} has no JSON form; give the program {{input}} instead"
        ) from None


def instance_dimacs(problem: Problem[Any], read: Callable[[], Any]) -> str:
    """DIMACS numbers vertices from 1."""
    if isinstance(problem, FewestErrors) and not isinstance(problem.subject, Graph):
        raise InputError("the errors in a partition matrix are no graph's; use {instance}")
    if isinstance(problem, ColoringProblem):
        order, edges = problem.size, problem.graph.edges()
    elif isinstance(graph := read(), Graph):
        order, edges = len(graph.vertices), graph.edges
    else:
        raise InputError(
            f"{{dimacs}} is for graphs, and {problem.key()} has none; use {{instance}}"
        )
    lines = (f"e {first} {second}\n" for first, second in (edges + 1).tolist())
    return f"p edge {order} {len(edges)}\n{''.join(lines)}"


def printed_solution(problem: Problem[Any], text: str) -> Any:
    """JSON, or numbers with spaces or commas between them, which stand for a list."""
    if not text.startswith(("[", "{")):
        text = f"[{','.join(text.replace(',', ' ').split())}]"
    try:
        printed = json.loads(text)
    except ValueError:
        raise InvalidSolutionError("it is neither JSON nor a row of numbers") from None
    if isinstance(problem, Decomposition) and "inputs" in printed:
        return problem.hierarchy(_concept(printed, problem.attributes))
    is_tree = isinstance(problem, EntropyProblem) and problem.kind != "set"
    if (is_tree or isinstance(problem, GroupingProblem | CrossedProblem)) and not _is_pair(printed):
        raise InvalidSolutionError("it must be two lists, as in [[0, 1], [0, 1]]")
    if isinstance(problem, Decomposition) and isinstance(printed, list):
        raise InvalidSolutionError('it must be a concept, as in {"inputs": ..., "table": ...}')
    if isinstance(problem, EntropyProblem) and isinstance(printed, list):
        parts = [printed] if problem.kind == "set" else printed
        return Pattern(*(tuple(_whole_numbers(part).tolist()) for part in parts))
    return printed


def _is_pair(printed: Any) -> bool:
    """Or an object, which is for the problem to judge."""
    return isinstance(printed, dict) or [type(part) for part in printed] == [list, list]


def _posed(problem: Problem[Any]) -> Json | None:
    if isinstance(problem, GroupingProblem):
        return {"counts": problem.counts, "rows": _side(problem.rows), "cols": _side(problem.cols)}
    if isinstance(problem, CrossedProblem):
        return {
            "predictors": [_side(side) for side in problem.sides],
            "cols": _side(problem.cols),
            "combinations": np.stack(problem.cells, axis=1),
            "counts": problem.counts,
        }
    if isinstance(problem, ColoringProblem):
        return _coloring(problem)
    if isinstance(problem, Decomposition):
        examples = problem.examples
        return {
            "attributes": [_variable(attribute) for attribute in problem.attributes],
            "records": np.stack([column.codes for column in examples.inputs.values()], axis=1),
            "weights": examples.counts,
            "target": _variable(problem.target),
            "classes": examples.labels.codes,
        }
    return _attributes(problem.data) if isinstance(problem, EntropyProblem) else None


def _data(data: Any) -> Json:
    if isinstance(data, Graph):
        return {"vertices": data.vertices, "edges": data.edges}
    if isinstance(data, Table):
        return {"counts": data.counts, "rows": _variable(data.rows), "cols": _variable(data.cols)}
    if isinstance(data, Records):
        content = {
            "attributes": [_variable(attribute) for attribute in data.attributes],
            "records": data.codes(),
            "weights": np.ones(len(data), int) if data.weights is None else data.weights,
        }
        if data.target is not None:
            content |= {"target": _variable(data.target), "classes": data.target.codes}
        return content
    attributes = getattr(data, "attributes", None)
    return _attributes(attributes) if isinstance(attributes, Attributes) else {"data": data}


def _variable(variable: Variable) -> Json:
    return {"name": variable.name, "values": variable.values}


def _side(side: Side) -> Json:
    return {
        "name": side.variable.name,
        "values": side.labels,
        "ordinal": side.is_ordinal,
        "fewest": side.fewest,
        "most": side.most,
        "together": side.together,
        "apart": side.apart,
    }


def _coloring(problem: ColoringProblem) -> Json:
    content: Json = {"vertices": problem.labels}
    if isinstance(problem.subject, Graph) or not isinstance(problem, FewestErrors):
        content["edges"] = problem.graph.edges()
    if not isinstance(problem.subject, Graph):
        matrix = problem.matrix
        counts = matrix.counts.astype(np.int32)
        content["entries"] = np.stack([matrix.rows, matrix.columns, matrix.labels, counts], axis=1)
    return content


def _attributes(data: Attributes) -> Json:
    if (cells := len(data.weights) * len(data)) > _MOST_CELLS:
        raise InputError(f"{{instance}} would have {cells:,} cells, over {_MOST_CELLS:,}")
    records = np.zeros((len(data.weights), len(data)), np.int32)
    for attribute in range(len(data)):
        items = range(data.first_item[attribute], data.first_item[attribute + 1])
        for code, item in enumerate(items, start=1):
            records[data.rows[data.first_row[item] : data.first_row[item + 1]], attribute] = code
    names = zip(data.names, data.values, strict=True)
    return {
        "attributes": [{"name": name, "values": values} for name, values in names],
        "records": records,
        "weights": data.weights,
    }


def _concept(printed: Mapping[str, Any], attributes: Sequence[Variable]) -> Concept:
    inputs: list[Node] = []
    for source in printed["inputs"]:
        if isinstance(source, Mapping):
            inputs.append(_concept(source, attributes))
        elif type(source) is int and 0 <= source < len(attributes):
            inputs.append(source)
        else:
            raise InvalidSolutionError(f"the input {source!r} is neither attribute nor concept")
    shape = [
        source.cardinality if isinstance(source, Concept) else len(attributes[source].values)
        for source in inputs
    ]
    table = _whole_numbers(printed["table"])
    if table.size != np.prod(shape, dtype=object):
        raise InvalidSolutionError("a table needs a cell for each combination of inputs")
    cardinality = int(_whole_numbers([printed["values"]])[0])
    return Concept(tuple(inputs), cardinality, table.reshape(shape))


def _whole_numbers(printed: Any) -> Any:
    if not all(type(number) is int and abs(number) < 2**31 for number in printed):
        raise InvalidSolutionError("a list of whole numbers was expected")
    return np.array(printed, np.int32)
