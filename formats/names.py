"""What a genome may be called."""

import re
from collections.abc import Sequence
from itertools import chain, count

from allkin.formats.faults import Fault, InputError

MAX_NAME_BYTES = 200  # leaves room for a suffix in a file name

# Control characters, and what bytes that are not UTF-8 turn into.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd-\uffff]")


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
