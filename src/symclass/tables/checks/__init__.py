"""Looks at typed columns for what would make a score or a prediction misleading."""
