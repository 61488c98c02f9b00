"""Solvers by problem variant and name, as `module:function`. The first is the default."""

SOLVERS: dict[str, dict[str, str]] = {
    "table": {
        "auto": "search:search",
        "search": "search:search",
        "cpsat": "by_blocks.cpsat:cpsat",
        "exhaustive": "exhaustive.batched:exhaustive",
    },
    "crossed": {
        "auto": "crossed.search:search",
        "search": "crossed.search:search",
        "exhaustive": "exhaustive.one_by_one:score_each",
    },
}

MODELS: dict[str, dict[str, str]] = {"table": {"cpsat": "by_blocks.cpsat:export"}}
