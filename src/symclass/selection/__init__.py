"""The search for the best classifier for a user's own table."""
