"""Arguments of the Python API that take one path or several."""

from os import PathLike
from typing import Any

AnyPath = str | PathLike[str]


def listed(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, str | PathLike) else list(one_or_more)
