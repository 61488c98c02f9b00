"""Solvers by problem variant and name, as `module:function`. The first is the default."""

SOLVERS: dict[str, dict[str, str]] = {
    "table": {
        "auto": "search:search",
        "search": "search:search",
        "cpsat": "cpsat:cpsat",
        "exhaustive": "exhaustive:exhaustive",
    },
    "crossed": {
        "auto": "crossed:search",
        "search": "crossed:search",
        "exhaustive": "one_by_one:score_each",
    },
}

MODELS: dict[str, dict[str, str]] = {"table": {"cpsat": "cpsat:export"}}
