"""The search for measures whose gain is the mutual information: docs/methods/information.md."""
