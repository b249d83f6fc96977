"""The jobs that a study has hundreds or thousands of: `python -m symclass.study.jobs NAME JSON`.

Each job is a module with two functions. `run(arguments)` does the work. `preload(arguments)`
imports whatever `run` will need, so that the fork server can do that once for all jobs.
"""
