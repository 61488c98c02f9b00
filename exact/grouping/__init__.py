"""Proofs of the best grouping."""
