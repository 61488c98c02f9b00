"""What the heuristics share with the exact solvers."""
