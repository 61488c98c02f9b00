"""The search for measures whose gain is the mutual information: docs/grouping-information.md."""
