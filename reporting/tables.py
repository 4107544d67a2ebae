"""The tables of a release: their files, their sizes, and how each is written."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from allkin.families.tables import GroupTables, write_changes, write_excluded
from allkin.formats.exports.orthology import ORTHOLOGS, orthology_tables
from allkin.protocol.runner import Runner
from allkin.query.catalog import Catalog
from allkin.query.groups import ProteinGroups
from allkin.store.columns import protein_labels
from allkin.store.pair_table import write_all_pairs, write_clusters
from allkin.store.text_tables import write_columns

PAIRS = "pairs.tsv.gz"
CLUSTERS = "clusters.tsv.gz"

_CELLS_IN_A_ROW = 20  # so many counts take the room of a row of another table


@dataclass(frozen=True)
class ResultTable:
    name: str
    rows: int
    write: Callable[[Path], None]
    width: float = 1  # of a row, in rows of the other tables
    format: str = "tables"  # that of the export which writes it at any size


def result_tables(
    catalog: Catalog, counts: dict[str, int], runner: Runner, memory: int
) -> Iterator[ResultTable]:
    """`counts` are those of the release's summary."""
    release = catalog.release

    def write_proteins(path: Path) -> None:
        write_columns(path, catalog.coded_protein_columns(release.protein_order), runner)

    excluded = (
        (genome.name, *entry)
        for genome in release.genomes
        for entry in release.excluded(genome).items()
    )
    yield ResultTable(
        PAIRS,
        counts["pairs"],
        lambda path: write_all_pairs(release, path, memory, runner),
        format="pairs",
    )
    yield ResultTable(
        CLUSTERS,
        counts["cluster_members"],
        lambda path: write_clusters(release, path, memory, runner),
    )
    yield ResultTable("proteins.tsv.gz", counts["proteins"], write_proteins)
    yield ResultTable(
        "excluded.tsv", counts["excluded_proteins"], partial(write_excluded, rows=excluded)
    )
    if catalog.families:
        missing = release.manifest.family_settings["missing"]
        yield from _group_tables(catalog.families, "families", missing, runner)
        changes = release.family_changes
        yield ResultTable(
            "family_changes.tsv", len(changes), partial(write_changes, changes=changes)
        )
    if orthology := catalog.orthology:
        yield from _group_tables(catalog.need_orthogroups(), "orthogroups", 0, runner)
        for name, rows, write in orthology_tables(release, orthology, runner):
            yield ResultTable(
                name, rows, write, format="orthologs" if name == ORTHOLOGS else "tables"
            )


def _group_tables(
    groups: ProteinGroups, plural: str, missing: int, runner: Runner
) -> Iterator[ResultTable]:
    tables = GroupTables(groups.kind, groups, groups.labels, protein_labels(groups.release), runner)
    count, genomes = len(groups.numbers), len(groups.genome_names)
    yield ResultTable(f"{plural}.tsv", len(groups.order), tables.write_members)
    yield ResultTable(
        f"{groups.kind}_summary.tsv",
        count,
        lambda path: write_columns(path, groups.coded_columns(), runner),
    )
    yield ResultTable(
        f"{groups.kind}_counts.tsv", count, tables.write_counts, genomes / _CELLS_IN_A_ROW
    )
    yield ResultTable(
        f"single_copy_{plural}.tsv",
        len(groups.single_copy(missing)),
        partial(tables.write_single_copies, missing=missing),
        genomes / 3,
    )
