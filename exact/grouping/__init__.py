"""Solvers by problem variant and name, as `module:function`. The first is the default."""

SOLVERS: dict[str, dict[str, str]] = {
    "table": {"auto": "exhaustive:exhaustive", "exhaustive": "exhaustive:exhaustive"},
    "crossed": {"auto": "crossed:search", "search": "crossed:search"},
}
