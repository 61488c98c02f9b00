"""Quick colorings."""

SOLVERS = {
    "colors": {"hint": "hint:hint", "dsatur": "dsatur:dsatur"},
    "errors": {"hint": "merging:hint"},
}
