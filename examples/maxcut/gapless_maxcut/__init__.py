"""Maximum cut for Gapless. The entry point in pyproject.toml has this module imported."""

from pathlib import Path

from gapless import register
from gapless_maxcut.problem import MaxCut

register.problem(MaxCut, reads="graph")
# A path is imported only when it is used, so `gapless --help` stays quick.
register.heuristic(MaxCut, "gapless_maxcut.heuristics:greedy")
register.heuristic(MaxCut, "gapless_maxcut.heuristics:anneal")
register.exact(MaxCut, "gapless_maxcut.exact:cpsat")
register.exact(MaxCut, "gapless_maxcut.exact:sat")
register.exact(MaxCut, "gapless_maxcut.search:search")
register.generator("gapless_maxcut.generators:planted_cut")
register.suite(Path(__file__).with_name("maxcut-gaps.toml"))
