"""The lowest sets and U-trees of two-valued attributes, where few branches can be pruned."""
