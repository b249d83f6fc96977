"""What reading a table raises."""


class TableError(ValueError):
    """A table or an option that cannot be used, with the reason in one sentence."""


class UnreadableCell(TableError):
    """A cell that does not fit its column."""


class TableWarning(UserWarning):
    """Rows were predicted, but something about them may make the predictions wrong."""
