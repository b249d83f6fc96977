"""The best classifier for a user's own table: the search, its result and the saved model."""
