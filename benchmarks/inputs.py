"""The time to read genomes, and translation against NCBI's and gffread's.

python benchmarks/inputs.py [--proteomes FOLDER --baseline ALLKIN] [--genbank FOLDER] [--gff FILES]

`--baseline` is the `allkin` program of another version. `--genbank` is a folder of flat files with
translations and sequences. Each `--gff` file has its genome beside it, and needs gffread.
"""

import argparse
import gzip
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.timing import timed, timed_program
from rig.verdict import verdict

from allkin.formats.fasta import genome_headers, write_fasta
from allkin.formats.inputs.genomes import read_inputs
from allkin.formats.inputs.named_files import NamedFiles
from allkin.formats.text import read_text
from allkin.store.genome import Genome

TRANSLATION = re.compile(r'\n(FT)? +/translation="[^"]*"')
LINE = 80  # residues, as in NCBI's FASTA


def read_one(path: Path) -> Genome:
    return read_inputs([path], all_isoforms=True).genomes[0]


def check_seconds(folder: Path, repeats: int = 2) -> float:
    return min(timed("check", folder, "--threads", 1).cpu_seconds for _ in range(repeats))


def against_baseline(proteomes: Path, baseline: Path) -> bool:
    command = [str(baseline), "check", str(proteomes), "--threads", "1"]
    before = min(timed_program(command).cpu_seconds for _ in range(2))
    now = check_seconds(proteomes)
    return verdict(
        "check of the proteomes", f"{now:.1f} s of CPU", f"{before:.1f} s", now <= before
    )


def flat_files(folder: Path, scratch: Path) -> list[bool]:
    genomes = read_inputs([folder], all_isoforms=True).genomes
    (scratch / "fasta").mkdir()
    compared = different = 0
    for genome in genomes:
        lines = (
            b"\n".join(letters[k : k + LINE] for k in range(0, len(letters), LINE))
            for letters in genome.letters
        )
        fasta = scratch / "fasta" / f"{genome.name}.faa"
        write_fasta(fasta, genome_headers(genome), lines)
        if genome.source.endswith(".gz"):
            fasta.write_bytes(gzip.compress(fasta.read_bytes(), 6))
        (scratch / "bare").write_text(TRANSLATION.sub("", read_text(Path(genome.source))))
        bare = read_one(scratch / "bare")
        stated = dict(zip(genome.ids, genome.letters, strict=True))
        compared += len(bare.ids)
        different += sum(stated.get(k) != v for k, v in zip(bare.ids, bare.letters, strict=True))
    flat, plain = check_seconds(folder), check_seconds(scratch / "fasta")
    times = f"{flat / plain:.1f} times FASTA's ({flat:.1f} s and {plain:.1f} s of CPU)"
    return [
        verdict(f"check of {len(genomes)} flat files", times, "3 times", flat <= 3 * plain),
        verdict("unlike /translation", f"{different} of {compared:,}", "none", not different),
    ]


def against_gffread(gff: Path, scratch: Path) -> bool:
    """gffread knows one genetic code, no /transl_except, and no start but ATG for methionine."""
    (source,) = NamedFiles().sources([gff])
    assert source.nucleotides
    (scratch / "genome.fa").write_text(read_text(source.nucleotides.path))
    (scratch / "genome.fa.fai").unlink(missing_ok=True)
    # Version 0.12.7 aborts on RefSeq's whole files, and joins the CDS of a prokaryotic gene.
    rows = (
        re.sub(r"ID=.*protein_id=([^;\n]+).*", r"Parent=\1", row)
        for row in read_text(gff).splitlines(keepends=True)
        if "\tCDS\t" in row and "pseudo=" not in row
    )
    command = ["gffread", "-S", "-y", "peer.faa", "-g", "genome.fa", "-"]
    subprocess.run(command, input="".join(rows), text=True, cwd=scratch, check=True)
    theirs = {letters[1:] for letters in read_one(scratch / "peer.faa").letters}
    ours = [letters[1:].replace(b"U", b"*") for letters in read_one(gff).letters]
    different = sum(letters not in theirs for letters in ours)
    figure = f"{different} of {len(ours):,}"
    return verdict(f"{gff.name} unlike gffread after the start", figure, "none", not different)


def quick_refusal(scratch: Path) -> bool:
    (scratch / "headers.faa.gz").write_bytes(gzip.compress(b">\n" * 4_000_000))
    command = f"{sys.executable} -m allkin check headers.faa.gz 2>&1; test $? = 1"
    cost = timed_program(["sh", "-c", command], cwd=scratch)
    figure = f"{cost.peak_bytes / 1e6:.0f} MB, {cost.cpu_seconds:.1f} s of CPU"
    return verdict("refusing 8 KB of gzipped '>' lines", figure, "300 MB", cost.peak_bytes < 300e6)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in "--proteomes", "--baseline", "--genbank":
        parser.add_argument(option, type=Path)
    parser.add_argument("--gff", type=Path, nargs="+", default=[])
    given = parser.parse_args()
    if bool(given.proteomes) != bool(given.baseline):
        parser.error("--proteomes and --baseline go together")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        met = [quick_refusal(scratch), *(against_gffread(gff, scratch) for gff in given.gff)]
        if given.genbank:
            met += flat_files(given.genbank, scratch)
        if given.proteomes:
            met.append(against_baseline(given.proteomes, given.baseline))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
