"""Grouping in CP-SAT by logic-based Benders decomposition: one set-partitioning model a side."""
