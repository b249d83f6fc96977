"""The figures of a study's report: each function takes a result table and returns a figure."""
