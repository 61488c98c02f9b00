"""The spine: heuristic, exact solver, check and result, once for every problem."""
