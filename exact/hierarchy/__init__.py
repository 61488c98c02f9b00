"""Proofs of the smallest hierarchy."""

SOLVERS = {"smallest": {"auto": "search:search"}}
