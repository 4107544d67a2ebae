"""The formats of `allkin export`. The command's help lists them, so this module is light."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    default_name: str
    is_folder: bool = False
    has_pairs: bool = False  # so that they can be filtered
    takes_genomes: bool = True
    takes_missing: bool = False


FORMATS = {
    "pairs": Format("pairs.tsv.gz", has_pairs=True),
    "parquet": Format("pairs.parquet", has_pairs=True),
    "blast": Format("blast.tsv", has_pairs=True),
    "oma": Format("oma", is_folder=True, has_pairs=True),
    "orthofinder": Format("orthofinder", is_folder=True, has_pairs=True),
    "orthologs": Format("orthologs.tsv.gz"),
    "orthologues": Format("Orthologues", is_folder=True),
    "orthogroups": Format("Orthogroups.tsv"),
    "orthoxml": Format("families.orthoxml"),
    "gene-trees": Format("gene-trees", is_folder=True),
    "roary": Format("roary", is_folder=True),
    "representatives": Format("representatives.faa"),
    "single-copy": Format("single-copy", is_folder=True, takes_missing=True),
    "supermatrix": Format("supermatrix", is_folder=True, takes_missing=True),
    "tables": Format("tables", is_folder=True, takes_genomes=False),
}
