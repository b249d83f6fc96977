"""From a column's raw cells to its values."""

from symclass.tables.cells.column import Column, find_columns, read_column
from symclass.tables.cells.words import MISSING
from symclass.tables.errors import TableError

__all__ = ["MISSING", "Column", "TableError", "find_columns", "read_column"]
