"""The details that a problem's `findings` work out from the solution."""

from typing import Any

from gapless.commands.base import Command
from gapless.verification.audit import Audit, agrees


def check_findings(audit: Audit, command: Command) -> None:
    if audit.solution is None:
        return
    for key, actual in command.findings(audit.problem, audit.solution).items():
        if key in audit.unexamined:
            stated = audit.take(key)
            if agrees(stated, actual):
                audit.checked(f"the detail '{key}' follows from the solution")
            else:
                audit.mismatch(_difference(key, stated, actual))


def _difference(path: str, stated: Any, actual: Any) -> str:
    """The first place where two JSON values differ."""
    places: Any = ()
    if isinstance(actual, dict) and isinstance(stated, dict) and stated.keys() == actual.keys():
        places = actual
    elif isinstance(actual, list) and isinstance(stated, list) and len(stated) == len(actual):
        places = range(len(actual))
    for place in places:
        if not agrees(stated[place], actual[place]):
            return _difference(f"{path}[{place!r}]", stated[place], actual[place])
    return f"the detail {path} is {actual!s:.200}, not {stated!s:.200}"
