"""`allkin compact`."""

import re
from pathlib import Path

import click

import allkin
from allkin.cli.options import json_option, project_argument
from allkin.cli.printing import print_record


def _numbers(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> list[int]:
    numbers: list[int] = []
    for text in (part.strip() for each in texts for part in each.split(",")):
        match = re.fullmatch(r"([1-9][0-9]{0,5})(?:-([1-9][0-9]{0,5}))?", text)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise click.BadParameter(
                f"{text!r} is not a release such as 3, or a range such as 1-5."
            )
        numbers += range(int(match[1]), int(match[2] or match[1]) + 1)
    return numbers


@click.command()
@project_argument
@click.option(
    "--release",
    "releases",
    metavar="N[-M]",
    multiple=True,
    callback=_numbers,
    help="Give up this release, or this range.",
)
@click.option(
    "--keep", metavar="N", type=click.IntRange(min=1), help="Give up all but the newest N releases."
)
@json_option
def compact(folder: Path, releases: list[int], keep: int | None, as_json: bool) -> None:
    """Give up old releases, and free what only they needed.

    That erases the genomes that no remaining release has. It cannot be undone.
    """
    print_record(allkin.compact(folder, releases, keep=keep), as_json)
