"""Quick groupings."""
