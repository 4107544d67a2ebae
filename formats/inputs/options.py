"""How genomes are read. The command line shows the defaults, so nothing heavy is imported."""

from dataclasses import dataclass

from allkin.formats.limits import MAX_LENGTH


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    max_length: int = MAX_LENGTH  # residues of one protein
    max_bytes: int | None = None  # of one file or archive, unpacked
    all_isoforms: bool = False
    call_genes: bool = False
    genetic_code: int | None = None  # NCBI's number, for genes whose file states none
