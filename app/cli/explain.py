"""`allkin explain`."""

from pathlib import Path

import click

import allkin
from allkin.cli.options import json_option, project_argument, release_option
from allkin.cli.printing import print_record


@click.command()
@project_argument
@click.argument("proteins", metavar="A [B]", nargs=-1, required=True)
@release_option
@json_option
def explain(folder: Path, proteins: tuple[str, ...], release: int | None, as_json: bool) -> None:
    """Show a protein's homologs, or the fate of a pair.

    For one protein: its clusters, family and homologs. For two: their alignment, whether the pair
    was kept and why, and whether they share a family. A protein is 'GENOME|ID', or just its ID if
    only one genome has that.
    """
    if len(proteins) > 2:
        raise click.UsageError("Give one protein or two.")
    print_record(allkin.explain(folder, *proteins, release=release), as_json)
