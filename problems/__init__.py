"""What is asked: each problem's definition, the check of its solutions, and their JSON form."""
