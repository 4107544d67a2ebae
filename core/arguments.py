"""Sorts out the arguments of the Python API."""

from dataclasses import fields
from os import PathLike
from typing import Any, TypeVar

AnyPath = str | PathLike[str]
Record = TypeVar("Record")


def listed(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, str | PathLike) else list(one_or_more)


def take_options(options: dict[str, Any], kind: type[Record]) -> Record:
    """Move the options that are fields of a dataclass out of `options`, and into one."""
    names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: options.pop(name) for name in names & options.keys()})
