"""Running a study: its config, the jobs that are due, their results, and publishing them."""
