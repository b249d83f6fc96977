# Snakemake loads this for every run, on top of any --profile.
keep-going: true
rerun-incomplete: true
show-failed-logs: true
# The default scheduler solves an integer program each time a job ends.
scheduler: greedy
# Not `input`: a replicate drops its inputs once it has finished (src/symclass/study/plan.py).
rerun-triggers: [mtime, params, code, software-env]
