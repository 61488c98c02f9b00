"""Quick hierarchies."""
