"""The methods that score every grouping."""
