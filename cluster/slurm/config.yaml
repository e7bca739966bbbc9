# snakemake --profile cluster/slurm --config study=STUDY shards=N
#
# Copy this folder and set your site's partition, account and sizes.
executor: slurm
jobs: 50 # queued or running at once
cores: 4096 # in all; a job's own come from set-threads
retries: 3 # a job that was cancelled or ran out of time goes on from where it was
keep-going: true
latency-wait: 60 # for a shared file system to show a receipt

# After `kill -9`, plain Snakemake refuses to start. Our own locks free themselves.
nolock: true
rerun-incomplete: true

# squeue works without Slurm's accounting database.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5

default-resources:
  mem_mb: 4000
  runtime: 60 # minutes
  # slurm_partition: main
  # slurm_account: my_project

set-threads:
  designs: 4
  shard: 4

set-resources:
  shard:
    mem_mb: 8000
    runtime: 240
  simulate: # its cores and memory are those that the study states for one call
    runtime: 240 # longer than one call, or none can finish
