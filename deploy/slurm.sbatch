#!/bin/bash
# A master and its workers inside one Slurm allocation. With allkin on the PATH:
#
#     sbatch [--nodes 8 --cpus-per-task 32 ...] deploy/slurm.sbatch DIR PATH... [options of run]
#
# If the job runs out of time, submit it again: it resumes.
#
#SBATCH --job-name=allkin
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --no-kill

set -euo pipefail
project=${1:?usage: sbatch slurm.sbatch DIR PATH... [options]}
shift

# One worker for each task. If any failed, they are started again once the last has ended.
until srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 --no-kill \
    allkin worker --connect "$project/connect.json" --wait inf; do
    sleep 10
done &

# The job, and with it any worker that is left, ends when the master does.
exec allkin run -o "$project" --listen 0.0.0.0 --workers 0 "$@"
