"""Data splits, metrics and the hyperparameter search, which studies and `select` share."""
