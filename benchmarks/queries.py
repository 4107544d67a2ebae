"""How long a large project takes to answer: look-ups and searches in the service, and two commands.

python benchmarks/queries.py PROJECT

Times are wall times, so they need an idle machine. The service runs on a copy of the project.
"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from harness.service import serving
from rig.timing import compile_kernels, timed
from rig.verdict import verdict

import allkin
from allkin.store.columns import records

SAMPLE = 20


def slowest(what: str, ask: Callable[[str], object], texts: Iterable[str], bar: float) -> bool:
    """The first answer may wait for the service to load the release, and is given apart."""
    seconds = []
    for text in texts:
        started = time.monotonic()
        ask(text)
        seconds.append(time.monotonic() - started)
    first, *others = seconds
    figure = f"{max(others):.3f} (median {statistics.median(others):.3f}, first {first:.3f})"
    return verdict(f"slowest {what}, s", figure, str(bar), max(others) < bar)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    project, chance = parser.parse_args().project, random.Random(1)
    results = allkin.Results(project)
    rows = chance.sample(records(results.proteins(results.release.genomes[-1].name)), SAMPLE)
    names = [row[key] for row in rows for key in ("protein", "description", "orthogroup")]
    # With one residue more, no query is a sequence of the project.
    sequences = ["W" + results.sequence(row["genome"], row["protein"]) for row in rows]
    compile_kernels()
    with tempfile.TemporaryDirectory(dir=project.parent) as scratch:
        roary = timed("export", project, "--format", "roary", "-o", Path(scratch, "roary"))
        explain = timed("explain", project, f"{rows[0]['genome']}|{rows[0]['protein']}")
        met = [
            verdict(
                f"{name}, s",
                f"{t.wall_seconds:.2f} ({t.cpu_seconds:.2f} of CPU)",
                str(bar),
                t.wall_seconds < bar,
            )
            for name, t, bar in (("roary", roary, 30), ("explain", explain, 1.5))
        ]
        with serving(shutil.copytree(project, Path(scratch, "copy")), "--quiet") as service:

            def search(letters: str) -> None:
                service.post("/api/search", content=letters).raise_for_status()

            def find(text: str) -> None:
                service.ask("find", text=text)

            met += [slowest("look-up", find, filter(None, names), 0.1)]
            met += [slowest("search", search, sequences, 1)]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
