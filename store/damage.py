"""Damaged files, and JSON files that carry their own checksum."""

import errno
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allkin.core.errors import AllkinError
from allkin.core.files import write_json

MISSING = "is missing"
WRONG_SIZE = "has the wrong size"
WRONG_CHECKSUM = "does not match its checksum"


class Damaged(AllkinError):
    """A stored file is not what was written."""

    def __init__(self, path: Path | str, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return (
            f"{self.path} {self.problem}. Run `allkin verify` on the project: it rebuilds what it "
            "can, and names the files to restore from a backup."
        )


def digest_of(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def digest_of_json(value: object) -> str:
    return digest_of(json.dumps(value).encode())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A file that is gone, or that the disk cannot read, is damaged."""
    try:
        yield
    except FileNotFoundError:
        raise Damaged(path, MISSING) from None
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        raise Damaged(path, f"cannot be read ({error.strerror})") from error


def read_stored(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def read_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_stored(path))
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise Damaged(path, "is not a JSON object")
    return value


def checked(path: Path, value: dict[str, Any]) -> dict[str, Any]:
    """What `write_checked` was given, from the object that it wrote to `path`."""
    rest = {key: each for key, each in value.items() if key != "checksum"}
    if value.get("checksum") != digest_of_json(rest):
        raise Damaged(path, WRONG_CHECKSUM)
    return rest


def read_checked(path: Path) -> dict[str, Any]:
    return checked(path, read_object(path))


def write_checked(path: Path, value: dict[str, Any], indent: int | None = None) -> None:
    write_json(path, value | {"checksum": digest_of_json(value)}, indent)
