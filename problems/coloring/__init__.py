"""The coloring problem."""
