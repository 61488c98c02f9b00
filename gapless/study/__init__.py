"""Optimality-gap studies: suites, runs, reports and checks."""
