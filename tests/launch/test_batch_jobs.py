"""Batch systems, played by shell scripts that keep the jobs and run none."""

import os

import pytest
from toy import eventually, lone_task, toy_workers

from allkin.core.errors import AllkinError
from allkin.launch import dask_clusters

SUBMIT = 'echo >> "$HERE/count"; n=$(wc -l < "$HERE/count"); cat "$@" > "$HERE/job$n"; echo "<$n>"'


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts commands on the PATH, before any real ones."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("HERE", str(tmp_path))

    def write(**commands):
        for name, text in commands.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
            (tmp_path / name).chmod(0o755)

    write(**dict.fromkeys(("sbatch", "qsub", "bsub"), SUBMIT))
    write(**dict.fromkeys(("scancel", "qdel", "bkill", "squeue", "qstat", "bjobs"), ""))
    return write


def submitting(folder, kind, jobs=1, **options):
    return toy_workers(folder, listen="127.0.0.1", cluster=kind, jobs=jobs, job_options=options)


@pytest.mark.parametrize(
    ("kind", "options", "present", "absent"),
    [
        (
            "sge",
            {"cores": "32", "memory": "64GiB", "walltime": "1-04:00:00"},
            ["#$ -pe smp 32", "#$ -l h_vmem=2048M,mem_free=2048M", "#$ -l h_rt=28:00:00"],
            "",
        ),
        (
            "sge",
            {"parallel-environment": "threaded", "resource-spec": "m_mem_free=3G"},
            ["#$ -pe threaded 8", "#$ -l m_mem_free=3G"],
            "h_vmem",
        ),
        ("sge", {"job-extra-directives": "-pe mpi 8"}, ["#$ -pe mpi 8"], "smp"),
        (
            "slurm",
            {
                "job_extra_directives": ["--qos=long", "['--nice', '--exclusive']"],
                "job-script-prologue": "module load python",
                "account": "1e5",
            },
            [f"#SBATCH {x}" for x in ("--qos=long", "--nice", "--exclusive", "-A 1e5")]
            + ["module load python"],
            "#SBATCH q",
        ),
        ("lsf", {"walltime": "04:00:00"}, ["#BSUB -W 04:00", "#BSUB -n 8"], ""),
        ("lsf", {"walltime": "00:10:30"}, ["#BSUB -W 00:11"], ""),
        ("pbs", {"cores": ["2", "4"]}, ["#PBS -l select=1:ncpus=4:mem=8192MB"], ""),
    ],
)
def test_a_job_asks_for_what_it_uses(install, tmp_path, kind, options, present, absent):
    with submitting(tmp_path, kind, **options):
        script = (tmp_path / "job1").read_text()
    assert set(present) <= set(script.splitlines())
    assert not absent or absent not in script


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("pbs", {"nodes": "2"}, "nodes is unknown.*queue"),
        ("pbs", {"memory": "lots"}, "Cannot set up the pbs"),
        ("sge", {"cores": "0"}, "cores must be at least 1"),
        ("sge", {}, "The batch system refused a job: no such queue"),
        ("lsf", {}, "The batch system refused a job: no such queue"),
    ],
)
def test_a_refusal_says_why(install, tmp_path, kind, options, message):
    install(**dict.fromkeys(("qsub", "bsub"), "echo no such queue >&2; exit 1"))
    with pytest.raises(AllkinError, match=message), submitting(tmp_path, kind, **options):
        pass


def test_a_missing_batch_system_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with (
        pytest.raises(AllkinError, match="needs `bsub`, which is not"),
        submitting(tmp_path, "lsf"),
    ):
        pass


@pytest.mark.parametrize(
    ("kind", "listing"),
    [
        ("slurm", {"squeue": "echo 1; echo 3"}),
        ("sge", {"qstat": "printf 'job-ID state\\n---\\n 1 x qw 8\\n 2 x Eqw 8\\n 3 x r 8\\n'"}),
        ("pbs", {"qstat": "printf '1.head me Q --\\n2.head me C 00:01\\n3.head me R 00:01\\n'"}),
    ],
)
def test_only_a_job_that_ended_without_connecting_is_replaced(
    install, tmp_path, monkeypatch, kind, listing
):
    monkeypatch.setattr(dask_clusters, "SECONDS_BETWEEN_CHECKS", 0.01)
    install(**{name: f'echo >> "$HERE/looks"; {text}' for name, text in listing.items()})
    with submitting(tmp_path, kind, jobs=1):  # job 1 waits in the queue
        eventually(
            lambda: (tmp_path / "looks").exists() and (tmp_path / "looks").stat().st_size > 4
        )
    assert not (tmp_path / "job2").exists()
    with submitting(tmp_path, kind, jobs=1):
        eventually((tmp_path / "job3").exists)


def test_jobs_that_always_die_end_the_run(install, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_clusters, "SECONDS_BETWEEN_CHECKS", 0.01)
    install(bjobs="echo No unfinished job found >&2; exit 255")
    message = "3 jobs ended before their workers connected. Their logs, in .*cluster"
    with pytest.raises(AllkinError, match=message), submitting(tmp_path, "lsf") as runner:
        runner.call(lone_task())
