"""Quick hierarchies."""

SOLVERS = {"smallest": {"joint": "joint.heuristic:joint"}}
