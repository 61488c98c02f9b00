"""Methods for the fewest errors with k colors."""
