"""The hierarchy problem."""
