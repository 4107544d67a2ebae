"""Arguments and options that several commands share."""

import re
from pathlib import Path

import click

LEAST_MEMORY = 64 << 20


class Size(click.ParamType):
    """Bytes, from a number and a unit. As in Slurm, 1G is 1024M."""

    name = "size"

    def __init__(self, least: int = 1) -> None:
        self.least = least

    def convert(
        self, value: str | int, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        if isinstance(value, int):
            return value
        match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([KMGT])(?:I?B)?", value.upper())
        if not match:
            self.fail(f"{value!r} is not a size such as 500M or 8G.", param, ctx)
        size = int(float(match[1]) * 1024 ** (1 + "KMGT".index(match[2])))
        if size < self.least:
            self.fail(f"{value} is too little.", param, ctx)
        return size


project_argument = click.argument(
    "folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False)
)

memory_option = click.option(
    "--memory",
    type=Size(LEAST_MEMORY),
    help="Memory to stay within, such as 8G.  [default: the memory allocated]",
)

release_option = click.option(
    "--release", type=click.IntRange(min=1), help="Read this release.  [default: the newest]"
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
