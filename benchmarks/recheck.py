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
        "speed DATA/bacteria14/proteomes WORK/bacteria14 --ratio 6 --gigabytes 2 --speed-up 1.85 "
        "--recall 99.95 --precision 99.5 --same-score 98 --same-alignment 96",
        "speed DATA/fungi8/proteomes WORK/fungi8 --ratio 3 --speed-up 1.85 "
        "--recall 99.8 --precision 98.5 --same-score 93",
        "speed DATA/chlamydia48/proteomes WORK/chlamydia48 --ratio 20 --recall 99.95",
        "speed DATA/ecoli20/proteomes WORK/ecoli20 --ratio 5 --recall 99.95",
        "speed DATA/prokaryotes52/proteomes WORK/prokaryotes52 --ratio 3 --recall 99.95",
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
        "scaling DATA/bacteria14/proteomes",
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
    "service": (
        "incremental DATA/bacteria14 --remove PSEAE",
        "service upload DATA/chlamydia48/proteomes",
        "service queries DATA/bacteria14/proteomes",
        "service kills DATA/mycoplasma4/proteomes",
        "service memory DATA/mycoplasma4/proteomes",
    ),
    "results": (
        "downstream DATA/mycoplasma4/proteomes",
        "audit DATA/bacteria14 --width 0.3",
        "audit DATA/fungi8",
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
