"""Out-of-sample scores with confidence intervals, for `select`, `evaluate` and `update`."""
