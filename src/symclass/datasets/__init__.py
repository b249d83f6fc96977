"""A study's datasets: PMLB's and the built-in ones, fetched and verified."""
