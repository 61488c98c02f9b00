"""Proofs of the smallest hierarchy."""
