"""`verify`: establishes a stored result from its input, and trusts nothing that it says."""
