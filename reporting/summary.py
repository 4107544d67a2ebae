"""A release in figures: the content of summary.json."""

import json
from typing import Any

import numpy as np

from allkin.query.catalog import Catalog
from allkin.store.catalogue import StoredGenome
from allkin.store.layout import REPORT
from allkin.store.memberships import cluster_sizes
from allkin.store.protein_pairs import count_protein_pairs
from allkin.store.release import Release

SUMMARY = "summary.json"
MOST_PAIR_ROWS = 50_000_000  # a larger table is written only on request

# All that the results folder can hold.
RESULT_FILES = (
    "proteins.tsv.gz",
    "orthogroups.tsv",
    "orthogroup_summary.tsv",
    "orthogroup_counts.tsv",
    "single_copy_orthogroups.tsv",
    "orthologs.tsv.gz",
    "species_tree.nwk",
    "species_tree.tsv",
    "placed.tsv",
    "fusions.tsv",
    "families.tsv",
    "family_summary.tsv",
    "family_counts.tsv",
    "single_copy_families.tsv",
    "family_changes.tsv",
    "pairs.tsv.gz",
    "clusters.tsv.gz",
    "excluded.tsv",
    REPORT,
    SUMMARY,
)


def written_summary(release: Release) -> dict[str, Any]:
    """What the results folder holds now, of whichever release. Empty if it cannot be read."""
    try:
        summary = json.loads((release.layout.results / SUMMARY).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return summary if isinstance(summary, dict) else {}


def written_files(release: Release) -> list[str]:
    """The files in the results folder, if they are this release's and none is missing.

    A release's number would not tell: a restored or copied project uses the same ones again.
    """
    summary = written_summary(release)
    if summary.get("fingerprint") != release.fingerprint or "files" not in summary:
        return []
    files = [*summary["files"], SUMMARY]
    return files if all((release.layout.results / name).exists() for name in files) else []


def describe_genome(genome: StoredGenome) -> dict[str, Any]:
    return {
        "name": genome.name,
        "organism": genome.organism,
        "proteins": genome.protein_count,
        "residues": genome.residues,
        "excluded": genome.excluded_count,
        "notes": genome.notes,
        "source": genome.source,
        "checksum": genome.checksum,
    }


def summarise(release: Release, catalog: Catalog | None = None) -> dict[str, Any]:
    """`stages` is the work of the change that made this release."""
    manifest, genomes, catalog = release.manifest, release.genomes, catalog or Catalog(release)
    orthology, sizes = catalog.orthology, cluster_sizes(release)
    return {
        "release": release.number,
        "identity": manifest.identity,
        "fingerprint": release.fingerprint,
        "created": manifest.created,
        "added": manifest.added,
        "removed": manifest.removed,
        "versions": manifest.versions,
        "parameters": release.settings.options(),
        "family_parameters": manifest.family_settings,
        "counts": {
            "genomes": len(genomes),
            "proteins": sum(genome.protein_count for genome in genomes),
            "excluded_proteins": sum(genome.excluded_count for genome in genomes),
            "residues": sum(genome.residues for genome in genomes),
            "sequences": int(np.count_nonzero(release.copy_counts)),
            "clusters": int(np.count_nonzero(sizes)),
            "cluster_members": int(sizes.sum()),
            **count_protein_pairs(release),
            **manifest.family_counts,
            **(orthology.counts() if orthology else {}),
        },
        "pan_genome": _pan_genome(catalog),
        "species_root": orthology.rooting if orthology else None,
        "stages": dict(manifest.stages),
        "genomes": [describe_genome(genome) for genome in genomes],
    }


def _pan_genome(catalog: Catalog) -> dict[str, Any] | None:
    if not (groups := catalog.pan_genome):
        return None
    return {
        "groups": "orthogroups" if catalog.orthogroups else "families",
        **groups.class_counts(),
        "total": len(groups.numbers),
        "single_copy": len(groups.single_copy()),
    }
