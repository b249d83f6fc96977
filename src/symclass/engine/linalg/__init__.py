"""Linear algebra that gives the same bits on every CPU."""
