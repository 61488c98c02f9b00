"""Solvers by problem variant and name, as `module:function`. The first is the default."""

SOLVERS: dict[str, dict[str, str]] = {
    "table": {"greedy": "greedy:greedy"},
    "crossed": {"greedy": "crossed:greedy"},
}
