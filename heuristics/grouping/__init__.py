"""Solvers by problem variant and name, as `module:function`. The first is the default."""

SOLVERS: dict[str, dict[str, str]] = {
    "table": {"greedy": "greedy:greedy", "divisive": "divisive:divisive", "local": "local:local"},
    "crossed": {"greedy": "crossed:greedy"},
}
