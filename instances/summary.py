"""One line on what was read, so that a user can see a misreading at a glance."""

from typing import Any

from gapless.problems.data import Graph, Records, Table
from gapless.problems.errors import counted, listed


def what_was_read(data: Any) -> str:
    if isinstance(data, Table):
        return "a {}x{} table".format(*data.counts.shape)
    if isinstance(data, Records):
        return f"{counted(len(data), 'record')} of {listed(data.names, 2)}"
    if isinstance(data, Graph):
        return f"a graph of {counted(len(data.edges), 'edge')}"
    return f"the attributes {listed(data.attributes.names, 2)}"
