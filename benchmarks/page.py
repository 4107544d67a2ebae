"""How long each view of the service's page takes to load in Chromium, and the report's size.

python benchmarks/page.py PROJECT

PROJECT is a finished project, which is served from a copy. The views are those of its largest
groups. Times are wall times, the median of three loads, and need an idle machine.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from harness import browser
from harness.service import Client, serving
from harness.trial import until
from rig.verdict import verdict

import allkin

# Resolves, with the milliseconds since the navigation began, once the view has been painted.
LOADED = """
const [done, main] = [arguments[0], document.querySelector("main")];
const look = () => requestAnimationFrame(
  main.ariaBusy === "false" ? () => setTimeout(() => done(performance.now())) : look);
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


def seconds(request: Callable[[], object]) -> float:
    started = time.monotonic()
    request()
    return time.monotonic() - started


def api(service: Client) -> bool:
    proteins = service.ask("proteins", offset=100, limit=4)["items"]
    first, *sequences = (
        service.ask("protein", genome=each["genome"], protein=each["protein"])["sequence"]
        for each in proteins
    )

    def search(sequence: str) -> float:
        return seconds(lambda: service.post("/api/search", content=sequence).raise_for_status())

    print(f"     the first search, which loads the release: {search(first):.1f} s")
    searched = median(map(search, sequences))
    texts = ("gyrase", "recA", proteins[0]["protein"])
    found = max(seconds(lambda text=text: service.ask("find", text=text)) for text in texts)
    return verdict("search of one sequence", f"{searched:.2f} s", "1 s", searched < 1) & verdict(
        "slowest of three look-ups", f"{1000 * found:.0f} ms", "100 ms", found < 0.1
    )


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

            def load(state: dict[str, str]) -> float:
                driver.get("about:blank")
                driver.get(f"{service.base_url}#{urlencode(state)}")
                taken = driver.execute_async_script(LOADED) / 1000
                assert not driver.title.startswith(("Not found", "Cannot show")), driver.title
                return taken

            for name, state in views(service).items():
                taken = median(load(state) for _ in range(3))
                passed &= verdict(name, f"{taken:.2f} s", "1 s", taken < 1)
    return passed


if __name__ == "__main__":
    sys.exit(not main())
