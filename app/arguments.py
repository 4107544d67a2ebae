"""Sorts out the arguments of the Python API."""

from dataclasses import fields
from typing import Any, TypeVar

Record = TypeVar("Record")


def take_options(options: dict[str, Any], kind: type[Record]) -> Record:
    """Move the options that are fields of a dataclass out of `options`, and into one."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: options.pop(name) for name in names & options.keys()})
