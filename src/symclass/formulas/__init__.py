"""A fitted model as one graph of operations, and that graph as text, LaTeX, SymPy and Python."""

from symclass.formulas.formula import Formula

__all__ = ["Formula"]
