"""External programs as a study's solvers. docs/programs.md defines what they read and print."""
