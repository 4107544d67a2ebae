"""A genome as it enters a project."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property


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

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the ids and letters: blind to compression, line ends, width and case."""
        digest = hashlib.sha256("\n".join(self.ids).encode() + b"\n\n")
        digest.update(b"\n".join(self.letters))
        return digest.hexdigest()
