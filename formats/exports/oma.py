"""A folder in which OMA standalone finds its all-against-all phase done."""

import csv
from functools import reduce
from itertools import combinations_with_replacement, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import ALPHABET
from allkin.core.arrays import take
from allkin.formats.exports.selection import Selection
from allkin.formats.fasta import genome_headers, write_fasta
from allkin.formats.inputs.isoforms import isoform_sets
from allkin.formats.names import restricted_names
from allkin.formats.text import append_gzip
from allkin.orthology.result import Orthology
from allkin.store.genome import Genome
from allkin.store.protein_pairs import Pairs
from allkin.store.release import Release, turn

_RECORD = b"[%d, %d, %.10g, %.10g, %d..%d, %d..%d, %.10g]"
_FIELDS = ("score", "distance", "start1", "end1", "start2", "end2", "variance")
_BLOCK_RECORDS = 100_000  # as many as OMA itself puts in one call


def write_oma(selection: Selection, folder: Path) -> None:
    # OMA cuts a file's name at its first dot, and passes it to a shell without quotes.
    names = restricted_names([genome.name for genome in selection.genomes], r"[^A-Za-z0-9_-]|^-")
    entries = _write_genomes(selection, names, folder)
    # Of two genomes, the one with fewer entries comes first, and then the one with the lesser name.
    keys = [
        (entries[genome.proteins].max(), name)
        for genome, name in zip(selection.genomes, names, strict=True)
    ]
    order = [place for place in sorted(range(len(keys)), key=keys.__getitem__) if keys[place][0]]
    ranks = np.zeros(len(keys), np.int64)
    ranks[order] = np.arange(len(order))
    cache = folder / "Cache" / "AllAll"
    for place in order:
        (cache / names[place]).mkdir(parents=True)
    min_score = max(selection.release.settings.rule.min_score, selection.filter.min_score)
    present = {selection.genomes[place].name: names[place] for place in order}
    _write_parameters(folder / "allkin.drw", min_score, _outgroup(selection.release, present))

    def file(first: int, second: int) -> Path:
        return cache / names[first] / f"{names[second]}.gz"

    def append_block(first: int, second: int, records: bytes) -> None:
        block = b"AssertMinScoreParam(%.10g):\nRefinedMatches(\n[%b]):\n" % (min_score, records)
        append_gzip(file(first, second), block)

    def positions(proteins: NDArray[np.int32]) -> NDArray[np.int64]:
        return ranks[selection.genome_places[proteins]] << 32 | entries[proteins]

    for chunk in selection.pairs():
        chunk = take(chunk, (entries[chunk["first"]] > 0) & (entries[chunk["second"]] > 0))
        turn(chunk, positions(chunk["first"]) > positions(chunk["second"]))
        for first, second, pairs in selection.by_genome_pair(chunk):
            for start in range(0, len(pairs), _BLOCK_RECORDS):
                append_block(first, second, _records(pairs[start:][:_BLOCK_RECORDS], entries))
    # OMA would align two genomes itself if their file were missing.
    for first, second in combinations_with_replacement(order, 2):
        if not file(first, second).exists():
            append_block(first, second, b"")


def _write_parameters(path: Path, min_score: float, outgroup: list[str]) -> None:
    """Lines for the end of parameters.drw, where they replace OMA's defaults."""
    quoted = ", ".join(f"'{name}'" for name in outgroup)
    species = f"[{quoted}]" if outgroup else "'none'"
    path.write_text(f"\nMinScore := {min_score:.10g};\nOutgroupSpecies := {species};\n")


def _outgroup(release: Release, names: dict[str, str]) -> list[str]:
    """The smallest branch at the root of these genomes' tree, by the names that they map to."""
    orthology = Orthology.of(release)
    if orthology is None or len(names) < 2:
        return []
    tree = orthology.species_tree
    root = reduce(tree.common_ancestor, map(tree.node, names))
    branches = (
        sorted(names[genome] for genome in tree.genomes_under(tree.names[child]) if genome in names)
        for child in np.flatnonzero(tree.parent == root)
    )
    return min(filter(None, branches), key=len)


def _write_genomes(selection: Selection, names: list[str], folder: Path) -> NDArray[np.int64]:
    """Write DB/, and return each protein's entry number by id: from 1, or 0 if it has none."""
    entries = np.zeros(len(selection.release.protein_table), np.int64)
    (folder / "DB").mkdir()
    with (folder / "genomes.tsv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["genome", "oma_name", "entries", "dropped"])
        for stored, name in zip(selection.genomes, names, strict=True):
            genome = selection.release.read_genome(stored.name)
            numbered = [not _is_dropped(letters) for letters in genome.letters]
            entries[stored.proteins] = np.cumsum(numbered) * numbered
            table.writerow([genome.name, name, sum(numbered), numbered.count(False)])
            if any(numbered):
                write_fasta(
                    folder / "DB" / f"{name}.fa",
                    compress(genome_headers(genome), numbered),
                    compress(genome.letters, numbered),
                )
                _write_isoforms(genome, numbered, folder / "DB" / f"{name}.splice")
    return entries


def _write_isoforms(genome: Genome, numbered: list[bool], path: Path) -> None:
    """With this file OMA keeps one isoform of each gene. Without, it takes them for paralogs."""
    # OMA looks each up as the start of a header, so `P1` alone would also stand for `P10`.
    starts = {
        protein: header.partition(";")[0]
        for protein, header in compress(
            zip(genome.ids, genome_headers(genome), strict=True), numbered
        )
        if ";" not in protein
    }
    genes = ([starts[each] for each in gene if each in starts] for gene in isoform_sets(genome))
    if lines := [";".join(gene) + "\n" for gene in genes if len(gene) > 1]:
        path.write_bytes("".join(lines).encode())


def _is_dropped(letters: bytes) -> bool:
    """OMA skips a protein with many odd letters before it numbers the rest."""
    odd = len(letters.translate(None, ALPHABET))
    return odd >= 5 and odd > 0.05 * len(letters)


def _records(pairs: Pairs, entries: NDArray[np.int64]) -> bytes:
    columns = [entries[pairs["first"]], entries[pairs["second"]], *(pairs[k] for k in _FIELDS)]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return b",\n".join(map(_RECORD.__mod__, rows))
