"""Results for people: terminal, notebook, DOT and pictures."""
