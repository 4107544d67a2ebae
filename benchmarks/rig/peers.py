"""Other tools on the same proteins. They are slow, so each is run once and its figure is kept."""

import json
import math
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from allkin.api.audit.search import pair_keys
from allkin.formats.inputs.genomes import read_genomes
from rig.timing import timed_program

_DIAMOND = (
    "diamond makedb --in ../all.faa -d db --threads {threads} --quiet && diamond blastp %s -k 0 "
    "-e 1e-3 --threads {threads} -q ../all.faa -d db -o table --quiet"
)
# Each runs in a scratch folder and leaves `table`, whose first two columns are related proteins.
COMMANDS = {
    "diamond-ultra-sensitive": _DIAMOND % "--ultra-sensitive",
    "diamond-very-sensitive": _DIAMOND % "--very-sensitive",
    "diamond-sensitive": _DIAMOND % "--sensitive",
    "diamond-default": _DIAMOND % "",
    "mmseqs2": "mmseqs easy-search ../all.faa ../all.faa table tmp -s 7.5 --max-seqs 4000 -e 1e-3 "
    "--threads {threads}",
    "blastp": "makeblastdb -in ../all.faa -dbtype prot -out db && blastp -query ../all.faa -db db "
    "-evalue 1e-3 -max_target_seqs 1000000 -outfmt 6 -num_threads {threads} -out table",
    # These two give each protein's cluster. CD-HIT goes no lower than 40% identity.
    "mmseqs2-cluster": "mmseqs easy-cluster ../all.faa out tmp --min-seq-id 0.3 --threads {threads}"
    " && mv out_cluster.tsv table",
    "cd-hit": "cd-hit -i ../all.faa -o out -c 0.4 -n 2 -d 0 -T {threads} && "
    r"""awk '/^>/ {{c = $2; next}} {{print c "\t" substr($3, 2, length($3) - 4)}}' """
    "out.clstr > table",
}


@dataclass(frozen=True)
class Peer:
    cpu_seconds: float
    table: Path  # ids are `genome|protein`


def run_peer(
    name: str, proteomes: Path, work: Path, threads: int = 1, limit: object = "unlimited"
) -> Peer:
    """`work` belongs to these proteomes on this machine. `limit` is in CPU seconds."""
    record, table = (work / f"{name}-{threads}.{suffix}" for suffix in ("json", "tsv"))
    if not record.exists():
        work.mkdir(parents=True, exist_ok=True)
        with (work / "all.faa").open("w") as fasta:
            for genome in read_genomes([proteomes], all_isoforms=True):
                for protein, letters in zip(genome.ids, genome.letters, strict=True):
                    print(f">{genome.name}|{protein}\n{letters.decode()}", file=fasta)
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            script = f"ulimit -c 0; ulimit -St {limit}; {COMMANDS[name].format(threads=threads)}"
            command = ["sh", "-c", script]
            cost = timed_program(command, cwd=scratch, stderr=subprocess.DEVNULL)
            Path(scratch, "table").replace(table)
        record.write_text(json.dumps({"cpu_seconds": cost.cpu_seconds}))
    return Peer(json.loads(record.read_text())["cpu_seconds"], table)


def outlasts(name: str, proteomes: Path, work: Path, threads: int, seconds: float) -> bool:
    """Whether it needs more CPU time than this. It is stopped then, and no figure is kept."""
    try:
        return run_peer(name, proteomes, work, threads, math.ceil(seconds)).cpu_seconds > seconds
    except subprocess.CalledProcessError as error:
        if error.returncode not in (-signal.SIGXCPU, 128 + signal.SIGXCPU):
            raise
        return True


def protein_numbers(proteomes: Path) -> dict[str, int]:
    """As in reference.npz."""
    genomes = read_genomes([proteomes], all_isoforms=True)
    names = [f"{genome.name}|{id_}" for genome in genomes for id_ in genome.ids]
    return {name: number for number, name in enumerate(names)}


def columns_of(table: Path) -> list[list[str]]:
    with table.open() as lines:
        return [line.rstrip("\n").split("\t", 2)[:2] for line in lines]


def peer_recall(peer: Peer, proteomes: Path, reference_path: Path) -> float:
    """The share of the reference's pairs that a search tool reports, in either direction."""
    numbers, reference = protein_numbers(proteomes), np.load(reference_path)
    first, second = np.array([[numbers[name] for name in row] for row in columns_of(peer.table)]).T
    expected = pair_keys(reference["first"], reference["second"])
    return float(np.isin(expected, pair_keys(first, second)).mean())
