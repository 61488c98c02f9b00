"""Lists the subtrees that have tables, leaves first: "Samples" in docs/methods/hierarchy.md."""

# The values that a cell or a column may still take are one signed word.
MOST_VALUES = 62
