"""Proofs of the smallest hierarchy."""

SOLVERS = {
    "smallest": {
        "auto": "auto:auto",
        "search": "search:search",
        "exhaustive": "exhaustive:exhaustive",
    }
}
