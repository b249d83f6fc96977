"""Parse a column's raw cells into its values.

These modules import only the standard library and NumPy, because an exported formula.py carries
their source.
"""

from symclass.tables.parsers.reader import Column, read_column

__all__ = ["Column", "read_column"]
