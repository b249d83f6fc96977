"""The topics of a study's report. Each module has its topic's text, tables, figures and captions.

A function that makes sections takes the study's results, and yields none if it does not apply.
"""
