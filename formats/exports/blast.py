"""BLAST's tabular format 6, and the folder of such tables that `orthofinder -b` reads."""

from collections.abc import Iterable, Sequence
from itertools import chain, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.align.statistics import bit_scores, log_e_values
from allkin.core.arrays import offsets_of
from allkin.formats.exports.selection import Selection
from allkin.formats.fasta import genome_headers, write_fasta
from allkin.formats.names import restricted_names
from allkin.formats.text import append_gzip, open_output
from allkin.store.protein_pairs import Pairs
from allkin.store.text_rows import LABEL, format_rows

# qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore
_FORMATS = np.array([LABEL, LABEL, 3, 0, 0, 0, 0, 0, 0, 0, LABEL, 1])

# An E-value has two digits, so all can be written out beforehand. As in BLAST, the least are 0.
_MANTISSAS = range(10, 100)
_EXPONENTS = range(-180, 20)


class _HitFormatter:
    """Makes the lines of pairs between proteins."""

    def __init__(self, selection: Selection, labels: Iterable[Iterable[str]]) -> None:
        """`labels` has what to call each protein of each selected genome, in file order."""
        release = selection.release
        self._lengths = release.lengths[release.protein_table["sequence"]]
        self._residues = float(sum(genome.residues for genome in selection.genomes))
        e_values = e_value_texts()
        self._label_of = np.zeros(len(self._lengths), np.int64)
        start = len(e_values)
        for genome in selection.genomes:
            self._label_of[genome.proteins] = start + np.arange(genome.protein_count)
            start += genome.protein_count
        lines = ("\n".join(part).encode() + b"\n" for part in chain([e_values], labels))
        self._labels = np.frombuffer(b"".join(lines), np.uint8)
        self._offsets = offsets_of(np.diff(np.flatnonzero(self._labels == ord("\n")), prepend=-1))

    def __call__(self, pairs: Pairs) -> memoryview:
        bits = bit_scores(pairs["score"])
        spans = pairs["end1"] - pairs["start1"] + pairs["end2"] - pairs["start2"] + 2
        columns = (
            self._label_of[pairs["first"]],
            self._label_of[pairs["second"]],
            100.0 * pairs["identities"] / pairs["columns"],
            pairs["columns"],
            # A column without a gap counts in both spans, and one with a gap in only one.
            spans - pairs["columns"] - pairs["identities"],
            *(pairs[name] for name in ("gap_openings", "start1", "end1", "start2", "end2")),
            e_value_labels(log_e_values(bits, self._lengths[pairs["first"]] * self._residues)),
            bits,
        )
        table = np.array(columns, np.float64)
        return format_rows(table, _FORMATS, self._labels, self._offsets).data


def e_value_texts() -> list[str]:
    return ["0.0", *(f"{m / 10}e{e:+03}" for e, m in product(_EXPONENTS, _MANTISSAS))]


def e_value_labels(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """The place in `e_value_texts` of each log10 E."""
    exponents = np.floor(logs)
    # A mantissa that rounds up to 100 lands on the next exponent's first label, as it should.
    mantissas = np.rint(10 ** (1 + logs - exponents))
    labels = (exponents - _EXPONENTS.start) * len(_MANTISSAS) + mantissas - _MANTISSAS.start
    return np.clip(1 + labels, 0, len(_EXPONENTS) * len(_MANTISSAS))


def genome_prefixes(names: Sequence[str]) -> list[str]:
    """For ids of the form `genome|id`, which readers split at the first bar and end at a blank."""
    return restricted_names(names, r'[\s|]|^[#"]')


def write_blast(selection: Selection, path: Path) -> None:
    prefixes = genome_prefixes([genome.name for genome in selection.genomes])
    lines_of = _HitFormatter(
        selection,
        (
            [f"{prefix}|{name}" for name in selection.protein_names(genome)]
            for prefix, genome in zip(prefixes, selection.genomes, strict=True)
        ),
    )
    with open_output(path) as file:
        for pairs in selection.hits():
            file.write(lines_of(pairs))


def write_orthofinder(selection: Selection, folder: Path) -> None:
    """OrthoFinder numbers species and their sequences from 0, and calls a protein by the two."""
    genomes = selection.genomes
    # It puts species' names into file names and Newick trees.
    species = restricted_names([genome.name for genome in genomes], r"[^\w.-]")
    (folder / "SpeciesIDs.txt").write_bytes(
        "".join(f"{k}: {name}.fa\n" for k, name in enumerate(species)).encode()
    )

    def labels(number: int) -> list[str]:
        return [f"{number}_{k}" for k in range(genomes[number].protein_count)]

    with (folder / "SequenceIDs.txt").open("wb") as index:
        for number, stored in enumerate(genomes):
            genome = selection.release.read_genome(stored.name)
            headers = zip(labels(number), genome_headers(genome), strict=True)
            index.write("".join(f"{label}: {header}\n" for label, header in headers).encode())
            write_fasta(folder / f"Species{number}.fa", labels(number), genome.letters)

    def table(query: int, subject: int) -> Path:
        return folder / f"Blast{query}_{subject}.txt.gz"

    lines_of = _HitFormatter(selection, map(labels, range(len(genomes))))
    for chunk in selection.hits():
        for query, subject, pairs in selection.by_genome_pair(chunk):
            append_gzip(table(query, subject), lines_of(pairs))
    for query, subject in product(range(len(genomes)), repeat=2):
        if not table(query, subject).exists():
            append_gzip(table(query, subject), b"")
