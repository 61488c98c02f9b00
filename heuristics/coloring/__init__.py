"""Quick colorings."""
