"""Every bar that allkin is held to, in one run.

python benchmarks/recheck.py DATA WORK [GROUP...]

DATA has a folder for each data set of docs/performance.md. WORK keeps projects, and the other
tools' results, which later calls reuse. The first call takes hours, most of them in DIAMOND. Wall
times need an idle machine, and the group `machines` needs root and Slurm.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

# In a command, DATA and WORK stand for the two folders. Later groups read the projects of `speed`.
GROUPS = {
    "speed": (
        "kernel DATA/bacteria14/proteomes",
        "startup",
        "speed DATA/bacteria14/proteomes WORK/bacteria14 --keep-biased --recall 99.95",
        "speed DATA/bacteria14/proteomes WORK/bacteria14 --ratio 25 --gigabytes 2 --speed-up 1.85 "
        "--recall 99.98 --precision 99.9 --same-score 98.5 --same-alignment 96",
        "speed DATA/fungi8/proteomes WORK/fungi8 --keep-biased --recall 99.85",
        "speed DATA/fungi8/proteomes WORK/fungi8 --ratio 10 --speed-up 1.85 "
        "--recall 99.95 --precision 99.9 --same-score 93 --near-score 99.3",
        "speed DATA/animals12/proteomes WORK/animals12 --ratio 5 --recall 99.9",
        "speed DATA/orthobench/proteomes WORK/orthobench --recall 99.95 --near-score 98",
        "speed DATA/chlamydia48/proteomes WORK/chlamydia48 --ratio 20 --stop-early --recall 99.95",
        "speed DATA/ecoli20/proteomes WORK/ecoli20 --ratio 5 --stop-early --recall 99.95",
        "speed DATA/prokaryotes52/proteomes WORK/prokaryotes52 --ratio 3 --stop-early "
        "--recall 99.95",
        "bias DATA/yeasts8 --proteins 7000 --lost 0.4",
        "bias DATA/animals12 --lost 1",
        "hard_inputs DATA/bacteria14/proteomes",
        "estimate DATA/bacteria14/proteomes DATA/chlamydia48/proteomes DATA/fungi8/proteomes",
    ),
    "growth": (
        "growth WORK/growth WORK/growth.png --strains DATA/chlamydia48/proteomes "
        "--diverse DATA/prokaryotes52/proteomes DATA/bacteria14/proteomes",
    ),
    "paper": (
        "paper DATA/mycoplasma4 WORK/mycoplasma4 "
        "--expect 1-coverage 1726 99.43 --expect 1-plain 1084 96.49",
        "paper DATA/bacteria14 WORK/bacteria14 --only 1-coverage --expect 1-coverage 22830 99.72",
    ),
    "machines": (
        "faults DATA/mycoplasma4/proteomes",
        "clusters DATA/mycoplasma4/proteomes",
        "scaling DATA/prokaryotes52/proteomes --only share",
        "scaling DATA/prokaryotes52/proteomes --only speed_up",
        "scaling DATA/bacteria14/proteomes --only shards",
        "scaling DATA/prokaryotes52/proteomes --only ceiling",
        "large_component WORK/large_component",
    ),
    "families": (
        "family_quality DATA/cegma --exact 420 --f-score 0.93",
        "family_quality DATA/orthobench --exact 45 --f-score 0.89",
        *(
            f"family_quality DATA/{name} --project WORK/{name}/project "
            f"--diamond WORK/{name}/diamond-ultra-sensitive-1.tsv"
            for name in ("bacteria14", "fungi8")
        ),
        "family_mcl WORK/bacteria14/project",
        "family_mcl WORK/fungi8/project",
        "family_decoys DATA/mycoplasma4/proteomes DATA/fungi8/proteomes",
        "family_statistics DATA/bacteria14/proteomes",
    ),
    "orthologs": (
        "orthologs DATA WORK",
        "orthologs_simulated WORK/simulated",
    ),
    "store": (
        "store WORK/bacteria14/project",
        "store WORK/prokaryotes52/project --most-bytes 28",
        "damage DATA/mycoplasma4/proteomes",
    ),
    "service": (
        "incremental DATA/bacteria14 --remove PSEAE",
        "service upload DATA/chlamydia48/proteomes",
        "service queries DATA/bacteria14/proteomes",
        "service kills DATA/mycoplasma4/proteomes",
        "service memory DATA/mycoplasma4/proteomes",
    ),
    "results": (
        "inputs",
        "oma_values DATA/fungi8/proteomes",
        "search DATA/prokaryotes52/proteomes WORK/prokaryotes52 Idiomarina_loihiensis",
        "downstream DATA/mycoplasma4/proteomes WORK/mycoplasma4 blast orthofinder orthoxml",
        "downstream DATA/chlamydia48/proteomes WORK/chlamydia48 scoary",
        "downstream DATA/bacteria14/proteomes WORK/bacteria14 iqtree fasttree",
        "audit DATA/bacteria14 --width 0.3",
        "audit DATA/fungi8",
    ),
    "large": (
        "speed DATA/ecoli414/proteomes WORK/ecoli414 --memory 2G --seconds 700 --recall 99.95",
        "addition WORK/ecoli414/project "
        "DATA/ecoli414/proteomes/GCA_900474625.1_39888_E01_protein.faa",
        "queries WORK/ecoli414/project",
        "page WORK/ecoli414/project",
    ),
}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    options = parser.parse_args()
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    folders = {"DATA": options.data, "WORK": options.work}

    def resolve(word: str) -> str:
        head, _, rest = word.partition("/")
        return str(folders[head] / rest) if head in folders else word

    missed = []
    for command in (command for group in options.groups or GROUPS for command in GROUPS[group]):
        print(f"\n== {command}", flush=True)
        script, *words = shlex.split(command)
        path = Path(__file__).with_name(f"{script}.py")
        if subprocess.run([sys.executable, path, *map(resolve, words)], check=False).returncode:
            missed.append(command)
    print("\nMissed:" if missed else "\nNo script reported a miss.", *missed, sep="\n")
    return not missed


if __name__ == "__main__":
    sys.exit(not main())
