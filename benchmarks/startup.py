"""Start-up times, and the example from a wheel, a read-only install and a git URL.

uv run python benchmarks/startup.py

Needs uv and git. The git URL installs the last commit. Times are wall times on all cores.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from rig.trial import digests, verdict

CHECKOUT = Path(__file__).resolve().parents[1]
NOBODY = 65534


def install(folder: Path, source: object) -> Path:
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    # Copies, because the read-only install changes its files' modes.
    options = ["--quiet", "--link-mode", "copy", "--python", folder]
    subprocess.run(["uv", "pip", "install", *options, str(source)], check=True)
    return folder / "bin" / "allkin"


def timed(command: list[object], home: Path, **how: Any) -> tuple[float, str, str]:
    """Wall seconds, both times in words, and the log. Kernels are cached under `home`."""
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [str(word) for word in command],
        env={"HOME": str(home), "PATH": os.defpath},
        cwd=home.parent,
        capture_output=True,
        text=True,
        check=False,
        **how,
    )
    if done.returncode:
        sys.exit(done.stderr)
    wall = time.monotonic() - started
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    return wall, f"{wall:.2f} s ({cpu:.2f} s of CPU)", done.stderr


def main(scratch: Path) -> bool:
    home, proteomes = scratch / "home", scratch / "proteomes"
    subprocess.run(["cp", "-r", CHECKOUT / "examples" / "proteomes", proteomes], check=True)
    subprocess.run(["uv", "build", "--quiet", "-o", scratch, CHECKOUT], check=True)
    allkin = install(scratch / "wheel", *scratch.glob("*.whl"))

    cold, figure, log = timed([allkin, "run", proteomes, "-o", "cold"], home)
    said = "compil" in log.lower()
    met = [verdict("example from a wheel, cold", figure, "90 s, saying so", cold < 90 and said)]
    warm, figure, _ = timed([allkin, "run", proteomes, "-o", "warm"], home)
    met.append(verdict("example from a wheel, warm", figure, "10 s", warm < 10))
    quickest, figure, _ = min(timed([allkin, "--help"], home) for _ in range(5))
    met.append(verdict("--help", figure, "0.5 s", quickest < 0.5))

    def same(what: str, folder: str, figure: str) -> bool:
        equal = digests(scratch / folder) == digests(scratch / "cold")
        return verdict(f"example from {what}", figure, "the wheel's bytes", equal)

    # No place for a cache, neither in the install nor in a home. Modes do not bind root.
    scratch.chmod(0o1777)
    subprocess.run(["chmod", "-R", "a+rX,a-w", scratch / "wheel"], check=True)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    _, figure, _ = timed([allkin, "run", proteomes, "-o", "locked"], scratch / "wheel", **user)
    met.append(same("a read-only install and home", "locked", figure))

    allkin = install(scratch / "git", f"git+{CHECKOUT.as_uri()}")
    _, figure, _ = timed([allkin, "run", proteomes, "-o", "cloned"], home)
    return all([*met, same("a git URL", "cloned", figure)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder)))
