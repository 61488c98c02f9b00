"""Forward selection of sets and trees."""

_FORWARD = {"greedy": "forward:greedy", "beam": "forward:beam"}

SOLVERS = {"sets": _FORWARD, "trees": _FORWARD, "lowest": _FORWARD}
