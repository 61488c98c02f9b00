"""Arbogodai trees, and the split at each of their nodes."""
