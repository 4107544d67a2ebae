"""Start-up times, and the example from a wheel, a read-only install and a git URL.

python benchmarks/startup.py

Needs uv, git and unshare. The git URL installs the last commit. Times are wall times on all cores.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.trial import digests
from rig.verdict import verdict

CHECKOUT = Path(__file__).resolve().parents[1]


def install(folder: Path, source: object) -> Path:
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", folder, str(source)], check=True)
    return folder / "bin" / "allkin"


def timed(command: list[object], home: Path) -> tuple[float, str, str]:
    """Wall seconds, both times in words, and the log. Kernels are cached under `home`."""
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [str(word) for word in command],
        env={"HOME": str(home), "PATH": os.defpath},
        cwd=home.parent,
        capture_output=True,
        text=True,
        check=False,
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

    # No place for a cache, neither in the install nor in a home. File modes would not bind root.
    mount = 'mount --bind -o ro "$HOME" "$HOME" && exec "$@"'
    locked = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    _, figure, _ = timed([*locked, allkin, "run", proteomes, "-o", "locked"], scratch / "wheel")
    met.append(same("a read-only install and home", "locked", figure))

    allkin = install(scratch / "git", f"git+{CHECKOUT.as_uri()}")
    _, figure, _ = timed([allkin, "run", proteomes, "-o", "cloned"], home)
    return all([*met, same("a git URL", "cloned", figure)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(folder)))
