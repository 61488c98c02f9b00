"""Proofs for the grouping that saves the most bits."""
