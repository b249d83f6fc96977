"""How large a user's table may be. PMLB's largest have 1,025,010 rows or 55 million cells."""

from symclass.tables.errors import TableError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000
MAX_BYTES = 2_000_000_000


def check_size(rows: int = 0, columns: int = 0, n_bytes: int = 0) -> None:
    """Refuse a table that has at least this size, if that is past a limit."""
    for size, limit, unit in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
        (n_bytes, MAX_BYTES, "bytes, uncompressed"),
    ]:
        if size > limit:
            raise TableError(f"The table is past the limit of {limit:,} {unit}; use a part of it.")
