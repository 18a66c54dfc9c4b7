#!/usr/bin/env bash
# One shard on each GPU, then the merge. A job that is requeued goes on where it stopped.
# Submit it from a folder that all nodes share; any arguments replace --level L3.
#SBATCH --job-name=mxcheck
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=00:30:00
#SBATCH --requeue
set -u

(($#)) || set -- --level L3
report=mxcheck-$SLURM_JOB_ID
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 \
    mxcheck run "$@" --shard auto --resume --report "$report"
# The verdict is the merge's, which also refuses a shard that is missing.
mxcheck report "$report" --report "$report"
