"""Summaries: the partition of the attributes that codes the data in the fewest bits."""
