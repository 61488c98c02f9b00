"""Seeded generators. Each takes keywords and returns an input for the commands."""
