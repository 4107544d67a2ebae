"""A master and three workers on separate hosts, made of network namespaces. Needs root."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness.faults import make_plan
from harness.trial import Trial

MASTER_ADDRESS = "10.77.0.1"


def _ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True, capture_output=True)


@contextmanager
def namespace() -> Iterator[str]:
    name = f"allkin-{secrets.token_hex(4)}"
    _ip("netns", "add", name)
    try:
        _ip("-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        _ip("netns", "delete", name)


@cache
def available() -> bool:
    if os.geteuid() or not shutil.which("ip"):
        return False
    try:
        with namespace() as name:
            _ip("-n", name, "link", "add", "switch", "type", "bridge")
    except subprocess.CalledProcessError:
        return False
    return True


def inside(name: str) -> list[str]:
    return ["ip", "netns", "exec", name]


def partitioned_run(clean: Trial, folder: Path, silent_beats: int = 0) -> Trial:
    """Cut every worker off in the assign stage until the master has given them up, then heal."""
    plan = make_plan(clean, "kill worker", "assign", 0, folder)
    plan |= {"fault": "pause master", "silent_beats": silent_beats}
    with (
        namespace() as hub,
        namespace() as first,
        namespace() as second,
        namespace() as third,
        Trial(folder, clean.data, clean.options) as trial,
    ):
        _ip("-n", hub, "link", "add", "switch", "up", "type", "bridge")
        _ip("-n", hub, "address", "add", f"{MASTER_ADDRESS}/24", "dev", "switch")
        master = trial.master(MASTER_ADDRESS, plan=plan, prefix=inside(hub))
        trial.wait_for("listening for workers", unless=master)
        ports = []
        for number, host in enumerate((first, second, third), 2):
            ports.append(port := f"port{number}")
            _ip("-n", hub, "link", "add", port, "type", "veth", "peer", "eth0", "netns", host)
            _ip("-n", hub, "link", "set", port, "master", "switch", "up")
            _ip("-n", host, "address", "add", f"10.77.0.{number}/24", "dev", "eth0")
            _ip("-n", host, "link", "set", "eth0", "up")
            copy = Path(shutil.copy(trial.project / "connect.json", folder / f"{host}.json"))
            # `ip netns exec` also gives private mounts. These hide the project and the proteomes.
            hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
            blind = [*inside(host), "sh", "-c", hide, "sh", trial.project, trial.data]
            trial.worker(copy, prefix=blind)

        trial.wait_for("worker joined", 3, unless=master)
        trial.wait_for("fault", unless=master)
        for port in ports:
            _ip("-n", hub, "link", "set", port, "nomaster")
        Path(plan["mark"]).unlink()
        trial.wait_for("worker lost", 3, unless=master)
        for port in ports:
            _ip("-n", hub, "link", "set", port, "master", "switch")
        trial.finish(master)
    assert len(trial.events("worker joined")) > 3, "no worker came back"
    assert trial.digests() == clean.digests(), "the results differ"
    return trial
