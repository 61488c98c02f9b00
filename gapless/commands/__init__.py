"""The solving commands. Each is a dataclass of options that can pose its problem.

The command line, the Python functions, suites and `verify` are all built from these classes.
Their modules import heavy libraries only inside methods, which keeps `--help` quick.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gapless.commands.base import Command

NAMES = ("group", "induce", "color", "decompose", "sets", "trees", "lowest")


def command_class(name: str) -> type["Command"]:
    module = importlib.import_module(f"gapless.commands.{name}")
    found: type[Command] = getattr(module, name.capitalize())
    return found
