"""Complete listings of low sets and trees, and the proven lowest of one size."""
