#!/usr/bin/env bash
# A Dask cluster under TLS, for `--scheduler-file`. With `surrogate` on the PATH:
#
#   sbatch [--ntasks=N --cpus-per-task=C ...] cluster/dask.sbatch [FILE] [--host ADDRESS]
#
# Each core of the job gives the cluster one worker. FILE, by default scheduler.json,
# must be on a file system that all the nodes share. End the cluster with scancel.
#SBATCH --job-name=surrogate-dask
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2000
#SBATCH --time=04:00:00
set -euo pipefail
file=${1:-scheduler.json}

surrogate scheduler "$file" "${@:2}" &
scheduler=$!
# Stay until the scheduler has removed its file and its keys.
trap 'kill "$scheduler" 2>/dev/null || true; wait' EXIT

# One task a node has all the job's cores and memory there, so that any call can use them.
unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --overlap --cpu-bind=none --mpi=none \
    surrogate workers "$file" &
wait -n
