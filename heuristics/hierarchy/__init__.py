"""Quick hierarchies."""

SOLVERS = {"smallest": {"hint": "hint:hint"}}
