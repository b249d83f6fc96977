"""The errors and the warning that a user's table can cause."""


class TableError(ValueError):
    """Raised for a table or an option that cannot be used. The message gives the reason."""


class UnreadableCell(TableError):
    """Raised for a cell that does not fit the type of its column."""


class TableWarning(UserWarning):
    """Rows were predicted, but something about them may make the predictions wrong.

    Examples
    --------
    >>> import warnings, symclass
    >>> warnings.simplefilter("error", symclass.TableWarning)  # refuse such rows
    """
