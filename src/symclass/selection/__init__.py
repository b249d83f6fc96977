"""Model selection for a user's own table, which is the work behind `symclass.select`."""
