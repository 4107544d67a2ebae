"""The formats of `allkin export`. The command's help lists them, so this module is light."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    default_name: str
    is_folder: bool = False
    has_pairs: bool = True


FORMATS = {
    "pairs": Format("pairs.tsv.gz"),
    "parquet": Format("pairs.parquet"),
    "blast": Format("blast.tsv"),
    "oma": Format("oma", is_folder=True),
    "orthofinder": Format("orthofinder", is_folder=True),
    "orthogroups": Format("Orthogroups.tsv", has_pairs=False),
    "orthoxml": Format("families.orthoxml", has_pairs=False),
}
