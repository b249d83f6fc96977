"""What reading a table raises, and says."""


class TableError(ValueError):
    """A table or an option that cannot be used, with the reason in one sentence."""


class UnreadableCell(TableError):
    """A cell that does not fit its column."""


class TableWarning(UserWarning):
    """Rows were predicted, but something about them may make the predictions wrong.

    Examples
    --------
    >>> import warnings, symclass
    >>> warnings.simplefilter("error", symclass.TableWarning)  # refuse such rows
    """


class CellNote(str):
    """A note that may quote single cells. The user gets it, but no file that is handed on does."""
