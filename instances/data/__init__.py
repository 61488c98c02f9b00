"""Built-in data sets; index.csv gives each one's credit."""
