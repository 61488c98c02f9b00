"""Proofs about colorings."""
