"""Signs that a copy has stalled. Plain FASTA and GFF3 have no end mark for their reader to miss."""

import codecs
import os
from enum import IntEnum
from pathlib import Path

from allkin.store.genome import Genome

_BLOCK = 4096  # copying programs and file systems write multiples of this


class Ending(IntEnum):
    WHOLE = 0
    DOUBTFUL = 1  # legal, and also what a stalled copy leaves
    CUT = 2


def ending(path: Path) -> Ending:
    with path.open("rb") as file:
        head = file.read(_BLOCK).removeprefix(codecs.BOM_UTF8).lstrip()
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _BLOCK, 0))
        tail = file.read()
    if not head.startswith((b">", b"#")):
        return Ending.WHOLE
    in_header = tail.splitlines()[-1].startswith(b">")
    if tail.endswith((b"\n", b"\r")):
        return Ending.DOUBTFUL if in_header else Ending.WHOLE
    return Ending.CUT if in_header or size % _BLOCK == 0 else Ending.DOUBTFUL


def is_start_of(part: Genome, whole: Genome) -> bool:
    """Whether cutting the file of `whole` short can give `part`."""
    last = len(part.ids) - 1
    return (
        part.checksum != whole.checksum
        and part.ids == whole.ids[: last + 1]
        and part.letters[:last] == whole.letters[:last]
        and whole.letters[last].startswith(part.letters[last])
    )
