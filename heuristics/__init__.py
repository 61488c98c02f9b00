"""Quick answers without proof: each is a function of a problem and a budget."""
