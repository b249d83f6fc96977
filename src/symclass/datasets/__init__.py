"""A study's datasets: PMLB's and the built-in ones, with their checksums."""
