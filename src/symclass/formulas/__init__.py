"""Fitted models as expression graphs. The subpackage `export` prints and translates them."""

from symclass.formulas.formula import Formula

__all__ = ["Formula"]
