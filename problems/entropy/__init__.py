"""Low-entropy sets and trees: the data, the patterns, the problems and the entropy engine."""
