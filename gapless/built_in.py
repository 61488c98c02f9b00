"""Registers all that Gapless brings, as any other package would."""

from pathlib import Path

from gapless import instances, register

# The solvers of each problem, with the default first. Paths start in the package `gapless`.
_HEURISTICS = {
    "grouping/table": [
        "heuristics.grouping.greedy:greedy",
        "heuristics.grouping.divisive:divisive",
        "heuristics.grouping.local:local",
    ],
    "grouping/mdl": [
        "heuristics.grouping.mdl.greedy:greedy",
        "heuristics.grouping.mdl.local:local",
    ],
    "grouping/crossed": ["heuristics.grouping.crossed:greedy"],
    "coloring/colors": ["heuristics.coloring.hint:hint", "heuristics.coloring.dsatur:dsatur"],
    "coloring/errors": ["heuristics.coloring.merging:hint"],
    "hierarchy/smallest": ["commands.decompose:hint", "heuristics.hierarchy.joint.heuristic:joint"],
    "summary": ["heuristics.summary.greedy:greedy", "heuristics.summary.local:local"],
} | dict.fromkeys(
    ["entropy/sets", "entropy/trees", "entropy/lowest"],
    ("heuristics.entropy.forward:greedy", "heuristics.entropy.forward:beam"),
)
# These start in the problem's folder under `exact`.
_EXACT_SOLVERS = {
    "grouping/table": ["search:search", "cpsat:cpsat", "exhaustive.batched:exhaustive"],
    "grouping/mdl": ["mdl.search:search", "mdl.exhaustive:exhaustive"],
    "grouping/crossed": ["crossed.search:search", "exhaustive.one_by_one:exhaustive"],
    "coloring/colors": ["auto:auto", "sat:sat", "cpsat:cpsat"],
    "coloring/errors": ["errors.auto:auto", "errors.russian_dolls:search", "errors.cpsat:cpsat"],
    "hierarchy/smallest": ["auto:auto", "search:search", "exhaustive:exhaustive"],
    "entropy/sets": [
        "sets.auto:auto",
        "sets.search:search",
        "sets.levelwise:levelwise",
        "sets.sat:sat",
    ],
    "entropy/trees": ["trees.search:search", "trees.levelwise:levelwise", "trees.sat:sat"],
    "entropy/lowest": ["lowest:search", "lowest:levelwise", "trees.cpsat:cpsat"],
    "summary": ["auto:auto", "auto:columns", "exhaustive:exhaustive"],
}
_EXAMINERS = {
    "group": "grouping:examine_grouping",
    "induce": "induction:examine_tree",
    "color": "coloring:examine_coloring",
    "decompose": "hierarchy:examine_hierarchy",
    "sets": "entropy:examine_listing",
    "trees": "entropy:examine_listing",
    "lowest": "entropy:examine_ranks",
}
_MEASURES = ["tschuprow", "cramer", "gk-tau", "theil-u", "mutual-information", "information-value"]
_MEASURES += ["gamma", "tau-b", "tau-c", "somers-d"]
_GENERATORS = {
    "grouping": ["noise", "uniform"],
    "coloring": ["random_graph", "planted_graph", "planted_matrix"],
    "hierarchy": ["planted_hierarchy"],
    "entropy": ["planted_trees"],
    "summary": ["planted_sets"],
    "samples": ["sample"],
}
_SUITES = ["classic", "grouping-simulation"]
_SUITES += ["coloring-gaps", "hierarchy-gaps", "entropy-gaps", "summary-gaps"]

for name, examiner in _EXAMINERS.items():
    register.command(f"gapless.commands.{name}:{name.capitalize()}", name)
    register.examiner(name, f"gapless.verification.{examiner}")

register.command("gapless.commands.summarize:Summarize", "summarize")

for key, heuristics in _HEURISTICS.items():
    for path in heuristics:
        register.heuristic(key, f"gapless.{path}", read_only=True)
    for path in _EXACT_SOLVERS[key]:
        register.exact(key, f"gapless.exact.{key.partition('/')[0]}.{path}")

register.model("grouping/table", "gapless.exact.grouping.by_blocks.cpsat:export", "cpsat")
register.model("coloring/colors", "gapless.exact.coloring.cpsat:exported_model", "cpsat")
register.model("coloring/colors", "gapless.exact.coloring.cnf:exported_formula", "sat")
register.model("coloring/errors", "gapless.exact.coloring.errors.cpsat:exported_model", "cpsat")
register.model("entropy/lowest", "gapless.exact.entropy.trees.cpsat:exported_model", "cpsat")

for name in ("grouping", "coloring", "hierarchy", "entropy"):
    register.view(name, f"gapless.render.{name}")
register.view("summary", "gapless.render.summary_sets")

for name in _MEASURES:
    register.measure(f"gapless.problems.grouping.measures:{name.upper().replace('-', '_')}", name)
register.measure("gapless.problems.grouping.mdl:MDL", "mdl")

for module, generators in _GENERATORS.items():
    for name in generators:
        register.generator(f"gapless.instances.generators.{module}:{name}")

for name in _SUITES:
    register.suite(Path(instances.__path__[0], "suites", f"{name}.toml"))
