"""A user's table, on its one way from a file to a model's input.

1. `grid`: a file or a frame becomes raw cells under a header.
2. `inference` decides, from `samples` of training cells, how each column is read: a `Column`.
3. `cells` reads a column as decided, into floats or categories: a typed column.
4. `features` encodes typed columns for a classifier that takes only numbers, and `columns` puts
   them in a frame for one that takes gaps and categories.

`table.load_table` takes training rows through steps 1 to 3, and `new_rows.read_new_rows` takes rows
to predict through steps 1 and 3. What the user should be told comes from `doubts`, which looks at
raw cells, and from `checks`, which looks at typed columns.
"""
