"""The search for several predictors."""
