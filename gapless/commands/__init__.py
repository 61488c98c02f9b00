"""The solving commands. Each is a dataclass of options that can pose its problem.

The command line, the Python functions, suites and `verify` are all built from these classes.
Their modules import heavy libraries only inside methods, which keeps `--help` quick.
"""
