"""Complete listings of low sets and trees, and the proven lowest of one size."""

SOLVERS = {
    "sets": {
        "auto": "sets.auto:auto",
        "search": "sets.search:search",
        "levelwise": "sets.levelwise:levelwise",
        "sat": "sets.sat:sat",
    },
    "trees": {
        "auto": "trees.search:search",
        "search": "trees.search:search",
        "levelwise": "trees.levelwise:levelwise",
        "sat": "trees.sat:sat",
    },
    "lowest": {
        "auto": "lowest:search",
        "search": "lowest:search",
        "levelwise": "lowest:levelwise",
        "cpsat": "trees.cpsat:cpsat",
    },
}

MODELS = {"lowest": {"cpsat": "trees.cpsat:exported_model"}}
