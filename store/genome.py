"""A genome as it enters a project."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property

# A position reads `NC_000913.3:190-255(+)`: from 1, inclusive, over all exons.
ANNOTATION_COLUMNS = ("gene", "locus_tag", "product", "position")

# NCBI's and UniProt's marks for the database that the next field of an id belongs to.
DATABASES = frozenset({"sp", "tr", "gi", "ref", "gb", "emb", "dbj", "pdb", "tpg", "lcl", "gnl"})


@dataclass(frozen=True, eq=False)
class Genome:
    """Protein `k` is named `ids[k]` and has the upper-case letters `letters[k]`, in file order."""

    name: str
    ids: list[str]
    letters: list[bytes]
    descriptions: list[str]  # the rest of each header, on one line with no tab
    source: str = ""  # the file that it came from
    excluded: dict[str, str] = field(default_factory=dict)  # id -> why it is not among `ids`
    notes: dict[str, int] = field(default_factory=dict)  # unusual form -> proteins that have it
    organism: str = ""
    # The ANNOTATION_COLUMNS that a GenBank, EMBL or GFF3 file gave, each as long as `ids`.
    annotation: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the ids and letters: blind to compression, line ends, width and case."""
        digest = hashlib.sha256("\n".join(self.ids).encode() + b"\n\n")
        digest.update(b"\n".join(self.letters))
        return digest.hexdigest()

    @cached_property
    def annotation_checksum(self) -> str:
        """SHA-256 of all that can change with no new alignment."""
        facts = [self.descriptions, self.annotation, self.organism, self.excluded]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def accessions(protein: str) -> list[str]:
    """The shorter names by which other files and tools know an id, the most exact first.

    >>> accessions("gi|29374663|ref|NP_813815.1|")
    ['NP_813815.1', 'NP_813815']
    """
    names = [protein]
    if "|" in protein:
        fields = protein.split("|")
        if fields[0] == "gi" and len(fields) > 3:
            fields = fields[2:]
        if fields[0] in DATABASES:
            names.append(fields[-1] if fields[0] == "gnl" else fields[1])
    unversioned, _, version = names[-1].rpartition(".")
    if version.isdigit():
        names.append(unversioned)
    return [name for name in names[1:] if name]
