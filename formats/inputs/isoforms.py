"""Keeping one protein for each gene."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from allkin.formats.fasta import exclude
from allkin.formats.faults import Fault, InputError, gathering
from allkin.formats.inputs.sheets import read_sheet
from allkin.formats.text import read_text
from allkin.store.genome import Genome

SPLICE_SUFFIX = ".splice"

_TITLES = {
    "protein": r"(protein|peptide|isoform)( stable)?( id| accession)?( version)?",
    "gene": r"gene( stable)?( ?id)?( version)?",
    "genome": r"genome( name)?",
}
# Read as a name, a mark for "no value" would make one gene of all unannotated proteins.
_MISSING = {"", "-", ".", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"}

Genes = dict[str, str]  # protein -> gene


def keep_longest_isoforms(genomes: Sequence[Genome], tables: Sequence[Path]) -> list[Genome]:
    """Exclude all but the longest protein of each gene. The first in the file wins a tie.

    A table is either OMA's `<genome>.splice` or a sheet of proteins and their genes.
    """
    genes: dict[str, Genes] = {genome.name: {} for genome in genomes}
    faults: list[Fault] = []
    for table in tables:
        with gathering(faults):
            read = _read_splice if table.suffix == SPLICE_SUFFIX else _read_gene_sheet
            read(table, genomes, genes)
    if faults:
        raise InputError(faults)
    return [_keep_longest(genome, genes[genome.name]) for genome in genomes]


def _keep_longest(genome: Genome, genes: Genes) -> Genome:
    isoforms = defaultdict(list)
    for position, protein in enumerate(genome.ids):
        if protein in genes:
            isoforms[genes[protein]].append(position)
    reasons = {}
    for positions in isoforms.values():
        longest = max(positions, key=lambda k: len(genome.letters[k]))
        reason = f"isoform of {genome.ids[longest]}"
        reasons.update({genome.ids[k]: reason for k in positions if k != longest})
    return exclude(genome, reasons)


def _two_genes(path: Path, line: int, protein: str) -> Fault:
    return Fault(str(path), "listed under two genes", "Give each protein one gene", line, protein)


def _read_splice(path: Path, genomes: Sequence[Genome], genes: dict[str, Genes]) -> None:
    """Each line lists the proteins of one gene, with semicolons between them."""
    genome = next((genome for genome in genomes if genome.name == path.stem), None)
    if genome is None:
        problem = f"no genome is called {path.stem!r}"
        raise InputError([Fault(str(path), problem, "Name the file after its genome")])
    known = {*genome.ids, *genome.excluded}
    faults = []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        proteins = text.replace(";", " ").split()
        for protein in proteins:
            if protein not in known:
                remedy = "Use the first word of its FASTA header"
                faults.append(Fault(str(path), f"not in {genome.name}", remedy, line, protein))
            elif genes[genome.name].setdefault(protein, proteins[0]) != proteins[0]:
                faults.append(_two_genes(path, line, protein))
    if faults:
        raise InputError(faults)


def _read_gene_sheet(path: Path, genomes: Sequence[Genome], genes: dict[str, Genes]) -> None:
    """A row without a genome holds for every genome that has the protein."""
    owners = defaultdict(list)
    for genome in genomes:
        for protein in genome.ids:
            owners[protein].append(genome.name)
    faults, matched = [], False
    for row in read_sheet(path, _TITLES, required=("protein", "gene")):
        protein, gene = row.cells["protein"], row.cells["gene"]
        for name in owners.get(protein, ()):
            if row.cells["genome"] in ("", name) and gene not in _MISSING:
                matched = True
                if genes[name].setdefault(protein, gene) != gene:
                    faults.append(_two_genes(path, row.line, protein))
    if not matched:
        remedy = "Give the first word of each protein's FASTA header, then its gene"
        faults.append(Fault(str(path), "no row names a protein of the input", remedy))
    if faults:
        raise InputError(faults)
