"""PMLB, the built-in datasets, and users' tables."""
