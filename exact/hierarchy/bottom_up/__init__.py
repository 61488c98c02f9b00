"""Lists the subtrees that have tables, from the leaves up: "Samples" in docs/hierarchy.md."""

# The values that a cell or a column may still take are one signed word.
MOST_VALUES = 62
