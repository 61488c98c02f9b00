"""The grouping problem."""
