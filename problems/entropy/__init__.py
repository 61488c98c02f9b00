"""The entropy problem."""
