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
# The loop gets a process group, since not every site tracks what a job leaves behind.
set -m
until srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 --no-kill \
    allkin worker --connect "$project/connect.json" --wait inf; do
    sleep 10
done &
set +m
trap 'kill -- -$! 2>/dev/null || true' EXIT
# At the wall time the master gets SIGTERM too. This waits for it to stop.
trap true TERM

allkin run -o "$project" --listen 0.0.0.0 --workers 0 "$@"
