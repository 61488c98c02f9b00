"""Proofs of a node's best split."""
