"""Complete listings of low sets and trees, and the proven lowest of one size."""

SOLVERS = {
    "sets": {
        "auto": "set_auto:auto",
        "search": "set_search:search",
        "levelwise": "set_levelwise:levelwise",
        "sat": "set_sat:sat",
    },
    "trees": {
        "auto": "tree_search:search",
        "search": "tree_search:search",
        "levelwise": "tree_levelwise:levelwise",
        "sat": "tree_sat:sat",
    },
    "lowest": {
        "auto": "lowest:search",
        "search": "lowest:search",
        "levelwise": "lowest_levelwise:levelwise",
        "cpsat": "lowest_cpsat:cpsat",
    },
}

MODELS = {"lowest": {"cpsat": "lowest_cpsat:exported_model"}}
