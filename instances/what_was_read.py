"""One line on what was read, so that a user can see a misreading at a glance."""

from collections.abc import Sequence
from typing import Any

from gapless.core.data import Graph, Label, Records, Table
from gapless.core.errors import counted

# With "read: " before it, the line fits 100 columns.
_WIDTH = 94
_LONGEST_NAME = 18


def what_was_read(data: Any) -> str:
    """`data` is a table, records, a graph, or attributes with the `shape` that they came in."""
    if isinstance(data, Table):
        size = "a {}x{} table of {}".format(*data.counts.shape, _cases(data.counts.sum()))
        sides = {"rows": data.rows, "cols": data.cols}
        room = (_WIDTH - len(size)) // 2
        return size + "".join(
            _listing(
                f"; {side}{'' if v.name in ('', side) else f' ({_short(v.name)})'}", v.values, room
            )
            for side, v in sides.items()
        )
    if isinstance(data, Graph):
        vertices = f"{len(data.vertices):,} {'vertex' if len(data.vertices) == 1 else 'vertices'}"
        return f"a graph of {vertices} and {counted(len(data.edges), 'edge')}"
    if isinstance(data, Records):
        size, kind, names = describe_records(data), "attribute", data.names
    else:
        size, kind, names = data.rows, data.kind, data.attributes.names
    return size + _listing(f"; {counted(len(names), kind)}", names, _WIDTH - len(size))


def describe_records(records: Records) -> str:
    text = counted(len(records), "record")
    if records.weights is not None:
        name = records.weight_name
        text += f" weighted by {_short(name)}" if name else " with weights"
    return text + (f"; target {_short(records.target.name)}" if records.target else "")


def _cases(total: float) -> str:
    return (
        counted(int(total), "case") if total.is_integer() and total < 1e12 else f"{total:.6g} cases"
    )


def _listing(title: str, names: Sequence[Label], room: int) -> str:
    """The title with as many names as fit: the first ones, and the last."""
    shown = [_short(name) for name in (*names[: min(len(names) - 1, room)], names[-1])]
    choices = [shown] if len(shown) == len(names) else []
    choices += [[*shown[:count], "...", shown[-1]] for count in range(len(shown) - 2, 0, -1)]
    texts = (f"{title}: {', '.join(choice)}" for choice in (*choices, [shown[0], "..."]))
    return next((text for text in texts if len(text) <= room), title[:room])


def _short(name: Label) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 3] + "..."
