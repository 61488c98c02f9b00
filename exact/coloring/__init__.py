"""Proofs about colorings."""

SOLVERS = {
    "colors": {"auto": "auto:auto", "sat": "sat:sat", "cpsat": "cpsat:cpsat"},
    "errors": {
        "auto": "errors_auto:auto",
        "search": "errors_search:search",
        "cpsat": "errors_cpsat:cpsat",
    },
}

MODELS = {
    "colors": {"cpsat": "cpsat:exported_model", "sat": "cnf:exported_formula"},
    "errors": {"cpsat": "errors_cpsat:exported_model"},
}
