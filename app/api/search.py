"""The homologs, family and orthogroup of sequences that need not be in the project."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from allkin.align.pairs import PAIR
from allkin.api.explain.text import homolog_lines, printable
from allkin.api.outputs import drafting
from allkin.core.allocation import default_threads
from allkin.core.arguments import AnyPath
from allkin.core.arrays import concatenate
from allkin.core.errors import AllkinError
from allkin.core.wording import counted
from allkin.formats.inputs.genomes import read_genomes
from allkin.formats.text import read_text
from allkin.query.catalog import Catalog
from allkin.query.placement import Placement
from allkin.query.queries import SearchHits, is_annotated_genome, read_queries
from allkin.query.search import Searcher
from allkin.store.columns import Coded, CodedColumns, Columns, Labels, decoded, records
from allkin.store.genome import Genome
from allkin.store.pair_table import DECIMALS
from allkin.store.protein_pairs import Pairs
from allkin.store.release import Release
from allkin.store.text_tables import write_rows, write_table

_HOMOLOGS_SHOWN = 5
_QUERIES_AT_A_TIME = 64
_FORMATS = {"score": ".2f", "next_score": ".2f", "identity": ".4f", "coverage": ".4f"}


def search(
    folder: AnyPath,
    queries: AnyPath | Mapping[str, str],
    output: AnyPath | None = None,
    *,
    release: int | None = None,
    threads: int | None = None,
    memory: int | None = None,
) -> "SearchResults":
    """Search sequences against a release, which does not change.

    `queries` is a FASTA, GenBank, EMBL or GFF3 file, or a dict of sequences by name. `output` is
    a new folder for the two tables.

    >>> placed = pandas.DataFrame(allkin.search("out", "new.faa").placements())
    """
    catalog = Catalog(Release.open(folder, release))
    genome = _read(queries)
    with ExitStack() as stack:
        # A folder that cannot be written is refused before the search.
        if output is not None:
            place = drafting(Path(output), catalog.release.layout, is_folder=True)
            draft = stack.enter_context(place)
        searcher = Searcher(catalog, threads or default_threads(), memory)
        results = SearchResults(catalog, searcher.search(genome))
        if output is not None:
            results.write(draft)
    return results


def _read(queries: AnyPath | Mapping[str, str]) -> Genome:
    if not isinstance(queries, Mapping):
        return _read_file(Path(queries))
    if not queries:
        raise AllkinError("There is no sequence to search for.")
    for name, letters in queries.items():
        if str(name).split() != [name] or ">" in str(letters):
            raise AllkinError(f"The query {name!r} needs a name of one word, and only residues.")
    return read_queries("".join(f">{name}\n{letters}\n" for name, letters in queries.items()))


def _read_file(path: Path) -> Genome:
    text = read_text(path)
    if not (is_annotated_genome(text) and path.is_file()):
        return read_queries(text, str(path))
    genome, *others = read_genomes([path], all_isoforms=True)
    if others:
        raise AllkinError(f"{path} holds several genomes. Search one at a time.")
    return genome


class SearchResults:
    """Its tables are dicts of NumPy columns, as are those of `Results`."""

    def __init__(self, catalog: Catalog, hits: SearchHits) -> None:
        self.release, self._catalog, self._hits = catalog.release, catalog, hits
        self._names = Labels.of(placement.query for placement in hits.placements)

    def placements(self) -> Columns:
        """Each query's family and orthogroup, with the evidence or the reason for none."""
        return {
            field.name: np.array(
                [getattr(placement, field.name) for placement in self._hits.placements],
                object if field.type is str else field.type,
            )
            for field in fields(Placement)
        }

    def homologs(self) -> Columns:
        """By query, and then the best first."""
        return decoded(self._columns(concatenate(self._chunks(), PAIR)))

    def as_json(self) -> dict[str, Any]:
        queries = [
            asdict(placement) | {"hits": self._records(k)}
            for k, placement in enumerate(self._hits.placements)
        ]
        return {"release": self.release.number, "queries": queries}

    def write(self, folder: Path) -> None:
        header = [field.name for field in fields(Placement)]
        rows = (
            [format(getattr(placement, name), _FORMATS.get(name, "")) for name in header]
            for placement in self._hits.placements
        )
        write_rows(folder / "placements.tsv", header, rows)
        formats = [
            (name, column.labels if isinstance(column, Coded) else DECIMALS.get(name, 0))
            for name, column in self._columns(np.empty(0, PAIR)).items()
        ]
        chunks = (
            [each.codes if isinstance(each, Coded) else each for each in columns.values()]
            for columns in map(self._columns, self._chunks())
        )
        write_table(folder / "homologs.tsv.gz", formats, chunks)

    def totals(self) -> str:
        placements = self._hits.placements
        return (
            f"{counted(len(placements), 'query', 'queries')}: "
            f"{sum(each.homologs > 0 for each in placements):,} with homologs, "
            f"{sum(bool(each.orthogroup) for each in placements):,} in an orthogroup."
        )

    def __str__(self) -> str:
        return "\n\n".join(map(self._describe, range(len(self._hits.placements))))

    def _chunks(self) -> Iterator[Pairs]:
        count = len(self._hits.placements)
        for start in range(0, count, _QUERIES_AT_A_TIME):
            queries = range(start, min(start + _QUERIES_AT_A_TIME, count))
            yield concatenate((self._hits.homologs(self.release, k) for k in queries), PAIR)

    def _columns(self, pairs: Pairs) -> CodedColumns:
        return {"query": Coded(self._names, pairs["first"]), **self._catalog.hit_columns(pairs)}

    def _records(self, query: int, most: int | None = None) -> list[dict[str, Any]]:
        pairs = self._hits.homologs(self.release, query)[:most]
        return records(decoded(self._catalog.hit_columns(pairs)))

    def _describe(self, query: int) -> str:
        placed = self._hits.placements[query]
        title = f"{placed.query} ({counted(placed.length, 'residue')}) {placed.gene}".rstrip()
        lines = [printable(f"{title} {placed.description}".rstrip())]
        if placed.orthogroup:
            rival = f" Next is {placed.next_orthogroup}, at a score of {placed.next_score:.1f}."
            lines.append(
                f"Orthogroup {placed.orthogroup}: homologous to {placed.orthogroup_homologs:,} of "
                f"its {counted(placed.orthogroup_proteins, 'protein')}."
                + rival
                * bool(placed.next_orthogroup)
            )
        if placed.family:
            lines.append(
                f"Family {placed.family}: homologous to {placed.family_homologs:,} of its "
                f"{counted(placed.family_proteins, 'protein')}."
            )
        lines += [placed.note] * bool(placed.note)
        if placed.homologs:
            lines += homolog_lines(self._records(query, _HOMOLOGS_SHOWN), placed.homologs)
        return "\n".join(lines)
