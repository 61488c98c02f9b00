"""What is asked: data types, objectives, constraints, solution checks and results."""
