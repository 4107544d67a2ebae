"""Families in the formats of orthology tools."""

import csv
import io
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from xml.sax.saxutils import quoteattr

from allkin.core.errors import AllkinError
from allkin.formats.exports.selection import Selection
from allkin.formats.text import open_output


def write_orthogroups(selection: Selection, path: Path) -> None:
    """OrthoFinder's Orthogroups.tsv: numbered from the largest, and without singletons."""
    with io.TextIOWrapper(open_output(path), "utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(["Orthogroup", *(genome.name for genome in selection.genomes)])
        for number, (_, proteins) in enumerate(selection.families()):
            cells: list[list[str]] = [[] for _ in selection.genomes]
            places = selection.genome_places[proteins].tolist()
            for place, name in zip(places, selection.release.protein_names(proteins), strict=True):
                cells[place].append(name)
            table.writerow([f"OG{number:07}", *map(", ".join, cells)])


def write_orthoxml(selection: Selection, path: Path, family_name: Callable[[int], str]) -> None:
    """Version 0.3, which most tools read. A gene's id is its protein's in the project, plus 1."""
    families = selection.families()
    if not families:
        raise AllkinError("OrthoXML needs a family of two or more proteins, and there is none.")
    with io.TextIOWrapper(open_output(path), "utf-8", newline="") as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<orthoXML xmlns="http://orthoXML.org/2011/" version="0.3" origin="allkin"'
            f" originVersion={quoteattr(version('allkin'))}>\n"
        )
        file.writelines(_species(selection))
        file.write("  <groups>\n")
        for family, proteins in families:
            file.write(f'    <orthologGroup id="{family_name(family)}">\n')
            file.writelines(f'      <geneRef id="{k + 1}"/>\n' for k in proteins.tolist())
            file.write("    </orthologGroup>\n")
        file.write("  </groups>\n</orthoXML>\n")


def _species(selection: Selection) -> Iterator[str]:
    for genome in selection.genomes:
        # The schema demands a taxon. OMA also writes -1 where it knows none.
        yield f'  <species name={quoteattr(genome.name)} NCBITaxId="-1">\n'
        yield f'    <database name={quoteattr(genome.name)} version="{genome.checksum[:12]}">\n'
        yield "      <genes>\n"
        for number, name in enumerate(selection.protein_names(genome), genome.first_protein + 1):
            yield f'        <gene id="{number}" protId={quoteattr(name)}/>\n'
        yield "      </genes>\n    </database>\n  </species>\n"
