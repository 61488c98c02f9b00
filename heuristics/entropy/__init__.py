"""Forward selection of sets and trees."""
