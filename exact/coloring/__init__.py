"""Proofs about colorings."""

SOLVERS = {
    "colors": {"auto": "auto:auto", "sat": "sat:sat", "cpsat": "cpsat:cpsat"},
    "errors": {
        "auto": "errors.auto:auto",
        "search": "errors.russian_dolls:search",
        "cpsat": "errors.cpsat:cpsat",
    },
}

MODELS = {
    "colors": {"cpsat": "cpsat:exported_model", "sat": "cnf:exported_formula"},
    "errors": {"cpsat": "errors.cpsat:exported_model"},
}
