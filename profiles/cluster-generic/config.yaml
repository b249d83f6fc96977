# snakemake --profile profiles/cluster-generic, for a scheduler with no plugin of its own.
# The two commands are Slurm's: put your scheduler's in their place (docs/cluster.md).
executor: cluster-generic
cluster-generic-submit-cmd: >-
  mkdir -p logs/cluster &&
  sbatch --parsable --cpus-per-task={threads} --mem={resources.mem_mb}
  --time={resources.runtime} --output=logs/cluster/%j.log
cluster-generic-cancel-cmd: scancel
# Without this, a job that the scheduler kills is waited for without end.
cluster-generic-status-cmd: >-
  sh -c 'case $(squeue --noheader --states=all --format=%T --jobs="$0" 2>&1) in
  COMPLETED|*Invalid*) echo success;;
  FAILED|CANCELLED|TIMEOUT|OUT_OF_MEMORY|NODE_FAIL|BOOT_FAIL|DEADLINE|PREEMPTED) echo failed;;
  *) echo running;; esac'
jobs: 200
latency-wait: 60
retries: 3
default-resources: {mem_mb: 2000, runtime: 30}

# Short replicates share a submission. One core makes them run one after another.
cores: 1
groups: [describe=describe]
group-components: [short=40, medium=6, describe=20]
