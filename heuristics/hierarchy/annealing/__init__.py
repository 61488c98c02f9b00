"""Annealing over trees that may err: "Better trees meanwhile" in docs/methods/hierarchy.md."""

# The most values of an attribute, a concept or the class.
MOST_VALUES = 32
