"""A fitted formula in other languages.

`infix` writes a graph as text in any notation. For readers, `document` builds one list of
equations, tables and sentences, which `text` and `latex` lay out. For databases and
spreadsheets, `steps` builds one sequence of named calculations, which `sql` and `workbook`
complete. `python` and `sympy` translate the graph directly.
"""
