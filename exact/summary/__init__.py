"""Proofs for summaries: column generation with set packing, and a subset DP."""
