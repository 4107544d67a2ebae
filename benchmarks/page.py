"""How long each view of the service's page takes to load in Chromium, and the report's size.

python benchmarks/page.py PROJECT

PROJECT is a finished project, which is served from a copy. The views are those of its largest
groups. Each time is the median of three, from a blank tab. The bars are on wall time, and need an
idle machine.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import psutil
from harness import browser
from harness.service import Client, serving
from harness.trial import until
from rig.verdict import verdict

import allkin

PAINTED = """
const [done, main] = [arguments[0], document.querySelector("main")];
const look = () => requestAnimationFrame(main.ariaBusy === "false" ? () => setTimeout(done) : look);
look();
"""


def views(service: Client) -> dict[str, dict[str, str]]:
    family, orthogroup = (
        service.ask(kind, sort="-proteins", limit=1)["items"][0]
        for kind in ("families", "orthogroups")
    )
    protein = {"genome": family["representative_genome"], "protein": family["representative"]}
    sequence = service.ask("protein", **protein)["sequence"]
    search = service.post("/api/searches", content=sequence).json()["id"]
    word = {"view": "find", "text": "protein"}
    return {
        "project": {},
        "genome": {"view": "proteins", "genome": protein["genome"]},
        "find a name": {"view": "find", "text": "gyrase"},
        "find a common word": word,
        "the same, filtered": word | {"proteins.filter": "membrane"},
        "the same, sorted by id": word | {"proteins.sort": "protein"},
        "protein": {"view": "protein", **protein},
        "family": {"view": "family", "family": family["family"]},
        "orthogroup": {"view": "orthogroup", "orthogroup": orthogroup["orthogroup"]},
        "families": {"view": "families"},
        "orthogroups, sorted": {"view": "orthogroups", "orthogroups.sort": "description"},
        "search": {"view": "search", "id": search},
    }


def cpu_seconds() -> float:
    """Of the service and the browser together."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def timed(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Wall and CPU seconds."""
    cpu, started = cpu_seconds(), time.monotonic()
    work(*arguments)
    return time.monotonic() - started, cpu_seconds() - cpu


def judge(name: str, times: Iterable[tuple[float, float]], bar: float) -> bool:
    wall, cpu = map(median, zip(*times, strict=True))
    return verdict(name, f"{wall:.2f} s ({cpu:.2f} s of CPU)", f"{bar:g} s", wall < bar)


def api(service: Client) -> bool:
    proteins = service.ask("proteins", offset=100, limit=4)["items"]
    first, *sequences = (
        service.ask("protein", genome=each["genome"], protein=each["protein"])["sequence"]
        for each in proteins
    )

    def search(sequence: str) -> None:
        service.post("/api/search", content=sequence).raise_for_status()

    def find(text: str) -> None:
        service.ask("find", text=text)

    wall, cpu = timed(search, first)
    print(f"     the first search, which loads the release: {wall:.1f} s ({cpu:.1f} s of CPU)")
    texts = ("gyrase", "recA", proteins[0]["protein"])
    passed = judge("search of one sequence", [timed(search, each) for each in sequences], 1)
    return passed & judge("look-up", [timed(find, text) for text in texts], 0.1)


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    original = parser.parse_args().project
    with tempfile.TemporaryDirectory() as scratch:
        ignored = shutil.ignore_patterns("results", "exports", "service", "inbox")
        project = shutil.copytree(original, Path(scratch) / "project", ignore=ignored)
        size = allkin.report(project, Path(scratch) / "report.html").stat().st_size / 1e6
        passed = verdict("report", f"{size:.2f} MB", "3 MB", size < 3)
        with (
            serving(project, "--quiet") as service,
            browser.launch("chromium", Path(scratch)) as driver,
        ):
            until(lambda: (now := service.ask("status"))["workers"] and now["state"] == "idle")
            passed &= api(service)
            driver.get(f"{service.base_url}#token={service.token}")

            def load(state: dict[str, str]) -> None:
                driver.get(f"{service.base_url}#{urlencode(state)}")
                driver.execute_async_script(PAINTED)
                assert not driver.title.startswith(("Not found", "Cannot show")), driver.title

            for name, state in views(service).items():
                times = []
                for _ in range(3):
                    driver.get("about:blank")
                    times.append(timed(load, state))
                passed &= judge(name, times, 1)
    return passed


if __name__ == "__main__":
    sys.exit(not main())
