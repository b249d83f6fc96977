"""From a config to a `Study`: its datasets, its experiments, and their replicates as tasks."""
