"""Joint entropies of sets of attributes, and bounds on them."""
