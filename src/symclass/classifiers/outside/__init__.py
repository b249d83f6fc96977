"""Classifiers on symbolic regressors from other libraries."""
