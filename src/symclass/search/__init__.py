"""The search over classifiers and their parameters, and one replicate of it."""
