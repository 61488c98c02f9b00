"""How a run can end. It stands apart from `messages`, so that a report loads no worker's code."""

from typing import Literal, TypeAlias

Outcome: TypeAlias = Literal["finished", "refused", "invalid", "crashed", "hung", "memory"]
