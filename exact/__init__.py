"""Proofs: each solver is a function of a problem, its incumbent and a budget."""
