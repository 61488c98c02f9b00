"""Quick summaries: merging, and local search."""
