"""A private Slurm of one node, in a network namespace of its own. Needs root."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from harness import namespaces
from harness.trial import Trial, until

SCRIPT = Path(__file__).parents[2] / "deploy" / "slurm.sbatch"

_CONFIGURATION = """\
ClusterName=allkin
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000
PartitionName=main Nodes=ALL Default=YES
"""


def available() -> bool:
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    return all(map(shutil.which, programs)) and namespaces.available()


def ask(slurm: list[str], *command: str) -> str:
    return subprocess.run([*slurm, *command], capture_output=True, text=True).stdout


@contextmanager
def private_slurm() -> Iterator[list[str]]:
    """Yield the words that, put before a command, run it on this Slurm's login node."""
    host = socket.gethostname().partition(".")[0]
    with (
        tempfile.TemporaryDirectory(prefix="slurm") as name,  # short enough for a socket's path
        namespaces.namespace() as network,
        Trial(folder := Path(name), folder) as daemons,
    ):
        (folder / "slurm.conf").write_text(_CONFIGURATION.format(host=host, folder=folder))
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "state").mkdir()
        (folder / "spool").mkdir()
        # No plugin here uses control groups, but for version 2 slurmd would want systemd.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        # Name lookups that ask for configured addresses fail where there is only loopback.
        ask(namespaces.inside(network), "ip", "address", "add", "10.77.0.1/32", "dev", "lo")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        slurm = [
            *namespaces.inside(network),
            "env",
            f"SLURM_CONF={folder}/slurm.conf",
            f"PATH={path}",
        ]
        munge = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        daemons.spawn(*slurm, "munged", "-Ff", f"--socket={folder}/munge.socket", *munge)
        until((folder / "munge.socket").exists)
        daemons.spawn(*slurm, "slurmctld", "-D")
        daemons.spawn(*slurm, "slurmd", "-D")

        def is_up() -> bool:
            assert all(p.poll() is None for p in daemons.processes), daemons.log.read_text()
            return "idle" in ask(slurm, "sinfo", "-ho", "%T")

        until(is_up)
        try:
            yield slurm
        finally:
            ask(slurm, "scancel", "--me")
            until(lambda: not ask(slurm, "squeue", "-h"))
            for daemon in reversed(daemons.processes):
                daemon.terminate()
                daemon.wait()


def sbatch_run(slurm: list[str], clean: Trial, folder: Path) -> Trial:
    with Trial(folder, clean.data, clean.options) as trial:
        shape = ["--ntasks-per-node=2", "--cpus-per-task=1", f"--output={folder}/job.log"]
        arguments = [trial.project, trial.data, *trial.options, "--advertise", "127.0.0.1"]
        trial.spawn(*slurm, "sbatch", *shape, SCRIPT, *arguments).wait()
        until(lambda: not ask(slurm, "squeue", "-h"))
    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    assert not any(str(trial.project) in words for words in commands), "a process was left behind"
    output = (folder / "job.log").read_text()
    assert "JobState=COMPLETED" in ask(slurm, "scontrol", "show", "jobs").split("JobId=")[-1], (
        output
    )
    assert "worker joined" in output, output
    assert trial.digests() == clean.digests(), "the results differ"
    return trial


def cluster_run(slurm: list[str], clean: Trial, folder: Path, *, outlast: bool = False) -> Trial:
    """With `outlast`, the master waits in the assign stage until its job has hit its wall time."""
    options = ["--cluster", "slurm", "--jobs", "1", "--listen", "127.0.0.1"]
    for option in ("cores=1", "memory=1GiB", "walltime=1" if outlast else "walltime=10"):
        options += ["--job-option", option]
    mark = folder / "mark"
    plan = {"fault": "pause master", "stage": "assign", "count": 2, "mark": str(mark)}
    with Trial(folder, clean.data, clean.options) as trial:
        # A job's log goes to the working folder if the project's path has a blank in it.
        prefix = [*slurm, "env", "-C", folder]
        master = trial.run(*options, plan=plan if outlast else None, prefix=prefix)
        if outlast:
            trial.wait_for("worker joined", unless=master)
            until(lambda: "TIMEOUT" in ask(slurm, "squeue", "-h", "--states=all", "-o", "%T"))
            mark.unlink()
        trial.finish(master)
    assert len({event["worker"] for event in trial.events("worker joined")}) == 1 + outlast
    assert not ask(slurm, "squeue", "-h", "--states=pending,running"), "a job was left behind"
    assert trial.digests() == clean.digests(), "the results differ"
    return trial
