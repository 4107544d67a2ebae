"""A release in figures: the content of summary.json."""

import json
from typing import Any

import numpy as np

from allkin.store.catalogue import StoredGenome
from allkin.store.memberships import cluster_sizes
from allkin.store.protein_pairs import count_protein_pairs
from allkin.store.release import Release

SUMMARY = "summary.json"
MOST_PAIR_ROWS = 50_000_000  # a larger table of pairs is written only on request


def written_files(release: Release) -> list[str]:
    """The files in the results folder, if they are this release's and none is missing."""
    folder = release.layout.results
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
    except (FileNotFoundError, ValueError):
        return []
    if summary["release"] != release.number:
        return []
    files = [*summary["files"], SUMMARY]
    return files if all((folder / name).exists() for name in files) else []


def describe_genome(genome: StoredGenome) -> dict[str, Any]:
    return {
        "name": genome.name,
        "proteins": genome.protein_count,
        "residues": genome.residues,
        "excluded": genome.excluded_count,
        "notes": genome.notes,
        "source": genome.source,
        "checksum": genome.checksum,
    }


def summarise(release: Release) -> dict[str, Any]:
    """`stages` is the work of the change that made this release."""
    manifest, genomes = release.manifest, release.genomes
    return {
        "release": release.number,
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
            "clusters": int(np.count_nonzero(cluster_sizes(release))),
            **count_protein_pairs(release),
            **manifest.family_counts,
        },
        "stages": dict(manifest.stages),
        "genomes": [describe_genome(genome) for genome in genomes],
    }
