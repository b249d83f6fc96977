"""How SQL and a workbook read a cell, written once for both from the column's `Column`.

Neither has regular expressions, so a text is judged by its shape: itself, with 0 for each digit.
They know fewer spellings than `predict`. A cell gets the value that `predict` gives it, or its row
gets no answer.
"""
