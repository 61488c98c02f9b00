"""Where inputs come from: files, Python objects, generators and built-in data."""
