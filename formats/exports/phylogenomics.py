"""Single-copy orthogroups for tree programs: as FASTA files, or aligned and concatenated."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.align.sequences import spell
from allkin.core.arrays import offsets_of, runs_up_to
from allkin.core.errors import AllkinError
from allkin.formats.exports.selection import Selection
from allkin.formats.fasta import write_fasta
from allkin.formats.names import restricted_names
from allkin.store.text_tables import write_rows

log = structlog.get_logger()

Groups = Mapping[str, NDArray[np.int64]]  # each orthogroup's proteins, at most one a genome

_PROTEINS_AT_A_TIME = 1 << 16


@dataclass(frozen=True)
class _Locus:
    """One orthogroup, with each distinct sequence once."""

    name: str
    sequences: list[bytes]
    rows: NDArray[np.int32]  # by genome: its place in `sequences`, or -1


def write_single_copy(selection: Selection, groups: Groups, folder: Path) -> None:
    """A record's id is its genome, so that the files' trees and alignments fit together."""
    taxa = _write_taxa(selection, folder)
    for locus in _loci(selection, groups):
        proteins = groups[locus.name]
        places, names = selection.genome_places[proteins], selection.release.protein_names(proteins)
        write_fasta(
            folder / f"{locus.name}.faa",
            (f"{taxa[place]} {name}" for place, name in zip(places, names, strict=True)),
            (locus.sequences[row] for row in locus.rows[places]),
        )


def write_supermatrix(selection: Selection, groups: Groups, folder: Path) -> None:
    if not find_spec("pyfamsa"):
        raise AllkinError("A supermatrix needs pyfamsa. Install allkin[phylogenomics].")
    taxa = _write_taxa(selection, folder)
    with ThreadPoolExecutor(selection.runner.slots) as pool:
        loci = list(pool.map(_aligned, _loci(selection, groups)))

    with (folder / "supermatrix.faa").open("wb") as file:
        for place, taxon in enumerate(taxa):
            if all(locus.rows[place] < 0 for locus in loci):
                # Tree programs refuse a row that is all gaps.
                log.warning(f"{taxon} is left out, as it is in no single-copy orthogroup.")
                continue
            pieces = (locus.sequences[locus.rows[place]] for locus in loci)
            file.write(b">%b\n%b\n" % (taxon.encode(), b"".join(pieces)))

    ends = offsets_of([len(locus.sequences[0]) for locus in loci])
    spans = [f"{locus.name} = {ends[k] + 1}-{ends[k + 1]}" for k, locus in enumerate(loci)]
    (folder / "partitions.txt").write_text("".join(f"LG, {span}\n" for span in spans))
    charsets = "".join(f"  charset {span};\n" for span in spans)
    (folder / "partitions.nex").write_text(f"#nexus\nbegin sets;\n{charsets}end;\n")


def _write_taxa(selection: Selection, folder: Path) -> list[str]:
    """Names that Newick needs no quotes for."""
    names = [genome.name for genome in selection.genomes]
    taxa = restricted_names(names, r"[^A-Za-z0-9_.-]")
    write_rows(folder / "genomes.tsv", ("genome", "taxon"), zip(names, taxa, strict=True))
    return taxa


def _loci(selection: Selection, groups: Groups) -> Iterator[_Locus]:
    """Odd letters are X, since tree programs refuse U, O and stops."""
    release, names = selection.release, list(groups)
    sequence_of = release.protein_table["sequence"]
    for run in runs_up_to(np.array([len(groups[name]) for name in names]), _PROTEINS_AT_A_TIME):
        ids = np.unique(sequence_of[np.concatenate([groups[name] for name in names[run]])])
        stored = release.sequences_of(ids)
        for name in names[run]:
            letters = [spell(stored[k]) for k in ids.searchsorted(sequence_of[groups[name]])]
            # In this order the alignment does not depend on the project's history.
            distinct = {sequence: row for row, sequence in enumerate(sorted(set(letters)))}
            rows = np.full(len(selection.genomes), -1, np.int32)
            rows[selection.genome_places[groups[name]]] = [distinct[each] for each in letters]
            yield _Locus(name, list(distinct), rows)


def _aligned(locus: _Locus) -> _Locus:
    """With a last row of gaps, for the genomes that lack it."""
    rows = _align(locus.sequences) if len(locus.sequences) > 1 else locus.sequences
    return _Locus(locus.name, [*rows, b"-" * len(rows[0])], locus.rows)


def _align(sequences: Sequence[bytes]) -> list[bytes]:
    import pyfamsa

    named = [pyfamsa.Sequence(b"%d" % k, letters) for k, letters in enumerate(sequences)]
    rows = {int(row.id): row.sequence for row in pyfamsa.Aligner(threads=1).align(named)}
    return [rows[k] for k in range(len(sequences))]
