"""A study as the workflow sees it: its config, the work left to do, and its published copy."""
