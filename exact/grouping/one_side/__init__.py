"""Proofs where one side is grouped, and the other is given."""
