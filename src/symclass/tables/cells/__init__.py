"""From a column's raw cells to its values: the only place where a cell is read.

These modules need only the standard library and NumPy, as formula.py carries their source.
"""

from symclass.tables.cells.column import Column, read_column

__all__ = ["Column", "read_column"]
