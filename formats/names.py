"""Which files are proteomes, and what their genomes are called."""

import os
import re
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from allkin.formats.faults import Fault, InputError

PROTEOME_SUFFIXES = (".fa", ".faa", ".fas", ".fasta", ".pep", ".aa")
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
NCBI_STEM = "protein"  # NCBI Datasets calls every proteome <assembly>/protein.faa
MAX_NAME_BYTES = 200  # leaves room for a suffix in a file name

# Control characters, and what bytes that are not UTF-8 turn into.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd-\uffff]")


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def stem(path: Path) -> str:
    """The file's name less the known suffixes."""
    path = uncompressed(path)
    return path.stem if path.suffix.lower() in PROTEOME_SUFFIXES else path.name


def is_proteome(path: Path) -> bool:
    """Whether a file found in a folder is to be read, judging by its name."""
    return not path.name.startswith(".") and uncompressed(path).suffix.lower() in PROTEOME_SUFFIXES


def genome_name(path: Path) -> str:
    name = stem(path)
    # Not resolve(): a folder of links should give the names that the user sees.
    return Path(os.path.abspath(path)).parent.name if name == NCBI_STEM else name  # noqa: PTH100


def name_problem(name: str) -> str | None:
    """Why a name could not serve as a file name and as a cell of a table."""
    if not name.strip():
        problem = "is empty"
    elif UNPRINTABLE.search(name):
        problem = "has a control character, or bytes that are not UTF-8"
    elif "/" in name or "\\" in name:
        problem = "has a slash"
    elif name.startswith("."):
        problem = "starts with a dot"
    elif len(name.encode()) > MAX_NAME_BYTES:
        problem = f"is longer than {MAX_NAME_BYTES} bytes"
    else:
        return None
    return f"the genome name {name[:MAX_NAME_BYTES]!r} {problem}"


def check_name(name: str, file: str = "genome name") -> None:
    if problem := name_problem(name):
        raise InputError([Fault(file, problem, "Give the genome another name")])


def restricted_names(names: Sequence[str], forbidden: str) -> list[str]:
    """The names with `_` for each match of a pattern, for tools that are stricter than allkin.

    Names that then coincide, even if only on a file system that ignores case, get a number.
    """
    plain = [re.sub(forbidden, "_", name) for name in names]
    taken: set[str] = set()
    # Names that need no change choose first.
    for position in sorted(range(len(names)), key=lambda k: plain[k] != names[k]):
        candidates = chain([plain[position]], (f"{plain[position]}_{k}" for k in count(2)))
        plain[position] = next(name for name in candidates if name.casefold() not in taken)
        taken.add(plain[position].casefold())
    return plain
