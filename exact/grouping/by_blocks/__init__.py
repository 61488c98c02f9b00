"""The methods that hold every block of the table, and so see both sides at once."""
