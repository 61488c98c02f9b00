"""Growing and pruning a tree."""
