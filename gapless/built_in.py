"""Registers all that Gapless brings, as any other package would."""

import importlib
from pathlib import Path

from gapless import instances, register

for name in ("group", "induce", "color", "decompose", "sets", "trees", "lowest"):
    register.command(f"gapless.commands.{name}:{name.capitalize()}", name)

register.heuristic("hierarchy/smallest", "gapless.commands.decompose:hint", read_only=True)

for name in ("grouping", "coloring", "hierarchy", "entropy"):
    register.view(name, f"gapless.render.{name}")
    for side in ("heuristics", "exact"):
        package = importlib.import_module(f"gapless.{side}.{name}")
        for variant, paths in package.SOLVERS.items():
            for solver, path in paths.items():
                kind, whole = f"{name}/{variant}", f"{package.__name__}.{path}"
                if side == "heuristics":
                    register.heuristic(kind, whole, solver, read_only=True)
                elif solver != "auto" or list(paths.values()).count(path) == 1:
                    register.exact(kind, whole, solver)
        for variant, paths in getattr(package, "MODELS", {}).items():
            for form, path in paths.items():
                register.model(f"{name}/{variant}", f"{package.__name__}.{path}", form)

for name in ("tschuprow", "cramer", "gk-tau", "theil-u", "gamma", "tau-b", "tau-c", "somers-d"):
    register.measure(f"gapless.problems.grouping.measures:{name.upper().replace('-', '_')}", name)

register.examiner("group", "gapless.verification.grouping:examine_grouping")
register.examiner("induce", "gapless.verification.induction:examine_tree")
register.examiner("color", "gapless.verification.coloring:examine_coloring")
register.examiner("decompose", "gapless.verification.hierarchy:examine_hierarchy")
register.examiner("sets", "gapless.verification.entropy:examine_listing")
register.examiner("trees", "gapless.verification.entropy:examine_listing")
register.examiner("lowest", "gapless.verification.entropy:examine_ranks")

for generator in (
    "grouping:noise",
    "grouping:uniform",
    "coloring:random_graph",
    "coloring:planted_graph",
    "coloring:planted_matrix",
    "hierarchy:planted_hierarchy",
    "entropy:planted_trees",
    "samples:sample",
):
    register.generator(f"gapless.instances.generators.{generator}")

for suite in ("classic", "grouping-simulation", "coloring-gaps", "hierarchy-gaps", "entropy-gaps"):
    register.suite(Path(instances.__path__[0], "suites", f"{suite}.toml"))
