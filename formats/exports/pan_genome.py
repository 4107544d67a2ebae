"""A pan-genome as Roary writes it, and the FASTA of its representatives."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import runs_up_to
from allkin.families.membership import Membership
from allkin.formats.exports.blast import genome_prefixes
from allkin.formats.text import open_output
from allkin.store.columns import Columns, Labels, records
from allkin.store.release import Release
from allkin.store.text_tables import BLOCK_CELLS, write_table

_HEADER = (
    "Gene",
    "Non-unique Gene name",
    "Annotation",
    "No. isolates",
    "No. sequences",
    "Avg sequences per isolate",
    "Genome Fragment",
    "Order within Fragment",
    "Accessory Fragment",
    "Accessory Order with Fragment",
    "QC",
    "Min group size nuc",
    "Max group size nuc",
    "Avg group size nuc",
)
_UNKNOWN_CELLS = 5  # those of gene order and quality
_PROTEINS_AT_A_TIME = 1 << 14

# Where semicolons or tabs separate cells, a spreadsheet starts a new one after them.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r]))(?=[ "]*[=+\-@])""")


def as_text(cell: str) -> str:
    """With an apostrophe before whatever a spreadsheet would take for a formula."""
    return _FORMULA.sub("'", cell)


def write_roary(
    release: Release, groups: Membership, numbers: NDArray[np.int64], summary: Columns, folder: Path
) -> None:
    """`summary` has a row for each of `numbers`, with the columns of orthogroup_summary.tsv."""
    genomes = [as_text(name) for name in groups.genome_names]
    with (folder / "gene_presence_absence.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, quoting=csv.QUOTE_ALL)
        table.writerow([*_HEADER, *genomes])
        table.writerows(_rows(release, groups, numbers, summary))

    step = BLOCK_CELLS // len(genomes) + 1
    write_table(
        folder / "gene_presence_absence.Rtab",
        [("Gene", Labels.of(summary["orthogroup"])), *((name, 0) for name in genomes)],
        (
            [rows, *(groups.counts(numbers[rows]) > 0)]
            for rows in np.split(np.arange(len(numbers)), range(step, len(numbers), step))
        ),
    )


def _rows(
    release: Release, groups: Membership, numbers: NDArray[np.int64], summary: Columns
) -> Iterator[list]:
    for number, row in zip(numbers.tolist(), records(summary), strict=True):
        proteins, cells = groups.members(number), [""] * len(groups.genome_names)
        places = groups.genome_of[proteins].tolist()
        # Roary joins paralogs with tabs, and Scoary reads a bare 0 as absence.
        names = as_text("\t".join(release.protein_names(proteins))).split("\t")
        for place, name in zip(places, names, strict=True):
            cells[place] += f"\t{name}" if cells[place] else "'0" if name == "0" else name
        bases = 3 * (release.lengths[release.protein_table["sequence"][proteins]] + 1)
        yield [
            row["orthogroup"],
            as_text(row["gene"]),
            as_text(row["description"]),
            row["genomes"],
            row["proteins"],
            f"{round(row['proteins'] / row['genomes'], 2):g}",
            *[""] * _UNKNOWN_CELLS,
            *(bases.min(), bases.max(), bases.sum() // len(bases)),
            *cells,
        ]


def write_representatives(
    release: Release, proteins: NDArray[np.int64], summary: Columns, path: Path
) -> None:
    """Each record is called by its orthogroup, and then by its protein, gene and description."""
    names = [genome.name for genome in release.genomes]
    prefixes, rows = dict(zip(names, genome_prefixes(names), strict=True)), records(summary)
    with open_output(path) as file:
        for run in runs_up_to(np.ones(len(proteins)), _PROTEINS_AT_A_TIME):
            for row, letters in zip(rows[run], release.letters_of(proteins[run]), strict=True):
                protein = f"{prefixes[row['representative_genome']]}|{row['representative']}"
                words = filter(None, (row["orthogroup"], protein, row["gene"], row["description"]))
                file.write(b">%b\n%b\n" % (" ".join(words).encode(), letters))
