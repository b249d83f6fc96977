"""A user's table, on its way from a file to a model's input.

1. `io` turns a file or a frame into raw cells under a header.
2. `inference` decides each column's type, and `roles` what it is for. `overrides` holds what the
   user has decided instead. The result is a `Schema`.
3. `reading` turns the cells into typed columns with `parsers`, whole or in batches. `drift`
   compares new rows with the training rows.
4. `encode` turns typed columns into numbers, for a classifier that takes nothing else.

`loading.load_table` takes a training table through the first three steps, and returns a `Dataset`.
Whatever the user should be told on the way is a `Note`.
"""
