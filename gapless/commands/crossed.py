"""`gapless group` with several predictors: which variable each of the options concerns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gapless.commands.base import spelled
from gapless.core.data import Column, Records
from gapless.core.errors import InputError
from gapless.problems.grouping.crossed import CrossedProblem

if TYPE_CHECKING:
    from gapless.commands.group import Group

_LISTS = ("together", "apart", "floating")


def crossed_problem(command: "Group", records: Records) -> CrossedProblem:
    target = records.target
    assert target is not None
    variables = [*records.attributes, target]
    lists: list[dict[str, Any]] = [{name: {} for name in _LISTS} for _ in variables]
    for name in _LISTS:
        for side, given in (getattr(command, name) or {}).items():
            for labels in given:
                owner, plain = _owner(name, side, labels, variables)
                key = "rows" if owner < len(records.attributes) else "cols"
                lists[owner][name].setdefault(key, []).append(plain)
    rows = [
        replace(command, **own).rules("rows", column, target)
        for column, own in zip(records.attributes, lists, strict=False)
    ]
    return CrossedProblem(
        records,
        command.measure,
        # The shape binds the table's rows, and not any one predictor's groups.
        [replace(rules, fewest=2, most=None) for rules in rows],
        replace(command, **lists[-1]).rules("cols", target, target),
        shape=rows[0],
        min_share=command.min_share,
        min_cell=command.min_cell,
    )


def _owner(
    option: str, side: str, labels: Sequence[str], variables: Sequence[Column]
) -> tuple[int, Sequence[str]]:
    """The variable that a list of labels is about, and the list without any leading `NAME=`."""
    name, sign, first = labels[0].partition("=")
    for index, variable in enumerate(variables):
        if sign and variable.name.casefold() == name.strip().casefold():
            return index, [first, *labels[1:]]
    last = len(variables) - 1
    wanted = {label.casefold() for label in labels}
    owners = [
        index
        for index in {"": range(last + 1), "rows": range(last), "cols": [last]}[side]
        if wanted <= {str(value).casefold() for value in variables[index].values}
    ]
    typed = ",".join(labels)
    if not owners:
        raise InputError(f"{spelled(option)}: no variable has all of {typed}")
    if len(owners) > 1:
        example = f"{spelled(option)} {variables[owners[0]].name}={typed}"
        raise InputError(f"several variables have {typed}; name one, as in {example}")
    return owners[0], labels
