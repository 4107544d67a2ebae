"""The service's delays, its queue under kills, and its memory.

python benchmarks/service.py upload STRAINS     # the last genome, once the others are in
python benchmarks/service.py queries PROTEOMES  # 20 clients while the largest is added
python benchmarks/service.py kills PROTEOMES    # small genomes made from these
python benchmarks/service.py memory PROTEOMES   # likewise

The first two measure wall time, and need an idle machine.
"""

import argparse
import http.client
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import psutil
from harness.service import Client, serving
from harness.trial import until
from rig.verdict import verdict

import allkin
from allkin.formats.inputs.genomes import read_genomes
from allkin.store.genome import Genome

CLIENTS, KILLS, SMALL_GENOMES = 20, 20, 200


def send(service: Client, genome: Genome) -> None:
    service.upload(genome.name, Path(genome.source).read_bytes()).raise_for_status()


def wait_for_workers(service: Client) -> None:
    until(lambda: (status := service.ask("status"))["workers"] and status["state"] == "idle")


def upload(project: Path, genomes: list[Genome]) -> bool:
    *others, last = genomes
    allkin.run([genome.source for genome in others], project)
    query = {"genome": last.name, "protein": last.ids[0]}
    with serving(project, "--quiet") as service:
        wait_for_workers(service)
        started = time.monotonic()
        send(service, last)
        until(lambda: service.get("/api/homologs", params=query).is_success)
        pairs, homologs = time.monotonic() - started, service.ask("homologs", **query)["total"]
        members = service.ask(f"families/{service.ask('protein', **query)['family']}")["total"]
        families = time.monotonic() - started
    return verdict(
        "upload to homologs",
        f"{pairs:.2f} s ({homologs} of them)",
        "5 s",
        pairs < 5 and homologs > 0,
    ) & verdict("upload to family", f"{families:.2f} s ({members} members)", "30 s", families < 30)


def queries(project: Path, genomes: list[Genome]) -> bool:
    *others, largest = sorted(genomes, key=lambda genome: len(genome.ids))
    allkin.run([genome.source for genome in others], project)
    proteins = [{"genome": g.name, "protein": name} for g in others for name in g.ids]
    added = threading.Event()

    def client(seed: int) -> list[float]:
        """Asks again as soon as it has an answer. httpx would take more CPU than the service."""
        draw, delays, url = random.Random(seed), [], service.base_url
        headers = {"Authorization": f"Bearer {service.token}"}
        with closing(http.client.HTTPConnection(url.host, url.port)) as connection:
            while not added.is_set():
                path, started = (
                    f"/api/homologs?{urlencode(draw.choice(proteins))}",
                    time.monotonic(),
                )
                connection.request("GET", path, headers=headers)
                assert "items" in json.load(connection.getresponse())
                delays.append(time.monotonic() - started)
        return delays

    with serving(project, "--quiet") as service, ThreadPoolExecutor(CLIENTS) as pool:
        wait_for_workers(service)
        send(service, largest)
        clients = pool.map(client, range(CLIENTS))
        try:
            service.settle()
        finally:
            added.set()
        delays = np.concatenate(list(clients)) * 1000
        cpu = sum(psutil.Process(service.process.pid).cpu_times()[:2])
    median, slow = np.percentile(delays, [50, 95])
    print(f"     {len(delays):,} queries, median {median:.0f} ms, {cpu:.1f} s of the server's CPU")
    return verdict("95th percentile", f"{slow:.0f} ms", "100 ms", slow < 100)


def small_genome(genomes: list[Genome], seed: int, size: int = 30) -> bytes:
    """Some of the first genome's first 1,000 proteins, each with a few residues changed."""
    draw, source, records = random.Random(seed), genomes[0], []
    for k in draw.sample(range(min(1000, len(source.ids))), size):
        letters = bytearray(source.letters[k])
        for _ in range(1 + len(letters) // 20):
            letters[draw.randrange(len(letters))] = draw.choice(b"ACDEFGHIKLMNPQRSTVWY")
        records.append(b">%b\n%b\n" % (source.ids[k].encode(), letters))
    return b"".join(records)


def kills(project: Path, genomes: list[Genome]) -> bool:
    """Each round kills the service, its writer too or first, at a moment of a stream of uploads."""
    acknowledged: set[str] = set()
    caught: Counter[str] = Counter()

    def feed(service: Client, draw: random.Random) -> None:
        """An upload that got no answer is sent again in the next round."""
        with suppress(httpx.TransportError):
            while True:
                number = len(acknowledged)
                content = small_genome(genomes, number)
                service.put(f"/api/genomes/g{number}", content=slowly(content)).raise_for_status()
                acknowledged.add(f"g{number}")
                time.sleep(draw.random() / 10)

    def slowly(content: bytes):
        for start in range(0, len(content), 2000):
            time.sleep(0.01)
            yield content[start : start + 2000]

    for seed in range(KILLS):
        draw = random.Random(seed)
        with serving(project, "--quiet") as service, ThreadPoolExecutor(1) as pool:
            until(lambda: service.ask("status")["workers"])
            writer = service.writer()
            feeding = pool.submit(feed, service, random.Random(-seed))
            time.sleep(draw.uniform(0.2, 2))
            caught["uploads in progress"] += any(project.glob("service/queue/*/g*"))
            caught["changes in progress"] += bool(service.ask("status")["change"])
            if seed % 3:
                os.kill(writer, signal.SIGKILL)
                time.sleep(draw.uniform(0, 2) * (seed % 3 - 1))
            service.process.kill()
            feeding.result()

    with serving(project, "--quiet") as service:
        service.settle()
        releases = service.ask("releases", limit=1000)["items"]
    additions = Counter(name for release in releases for name in release["added"])
    final = allkin.Results(project).release
    whole = {genome.name for genome in final.genomes if genome.protein_count == 30}
    wrong = [name for name in acknowledged if additions[name] != 1 or name not in whole]
    print(f"     {KILLS} kills met {dict(caught)}")
    figure = f"{len(wrong)} of {len(acknowledged)}"
    return verdict("acknowledged genomes lost or added twice", figure, "0", not wrong)


def memory(project: Path, genomes: list[Genome]) -> bool:
    """Each genome is a release, and is queried."""
    sizes = []
    with serving(project, "--quiet") as service:
        parent = psutil.Process(service.process.pid)
        for number in range(1, SMALL_GENOMES + 1):
            service.upload(f"g{number}", small_genome(genomes, number)).raise_for_status()
            service.settle()
            for protein in service.ask("proteins", genome=f"g{number}", limit=5)["items"]:
                service.ask("homologs", genome=protein["genome"], protein=protein["protein"])
            if number % 20 == 0:
                processes = [parent, *parent.children()]
                used = sum(process.memory_info().rss for process in processes) / 1e6
                data = sum(file.stat().st_size for file in project.glob("store/data/*")) / 1e6
                files = sum(process.num_fds() for process in processes)
                print(f"     {number} genomes: {used:.0f} MB, {data:.0f} MB stored, {files} files")
                sizes.append(used - data)
    growth = sizes[-1] / sizes[0] - 1
    return verdict("growth of memory less data", f"{growth:.1%}", "flat: 10%", growth <= 0.1)


def main() -> bool:
    parts = {part.__name__: part for part in (upload, queries, kills, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("proteomes", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return parts[options.part](Path(scratch), read_genomes([options.proteomes]))


if __name__ == "__main__":
    sys.exit(not main())
