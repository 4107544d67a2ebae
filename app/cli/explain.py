"""`allkin explain`."""

from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.options import json_option, project_argument, release_option
from allkin.cli.printing import print_record


@click.command()
@project_argument
@click.argument("names", metavar="A [B]", nargs=-1, required=True)
@click.option("--genome", help="List only the orthologs and homologs in this genome.")
@click.option("--clusters", is_flag=True, help="Also show the search's clusters.")
@release_option
@json_option
def explain(folder: Path, names: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show a protein's orthologs and homologs, or the fate of a pair.

    A name is an id, an accession, a gene name, words of a description, or the id of a family or
    orthogroup, in any case. 'GENOME|NAME' looks in one genome, and several matches are listed. For
    two proteins: whether they are orthologs, whether the pair was kept, and their alignment.
    """
    if len(names) > 2:
        raise click.UsageError("Give one protein or two. Put the words of a description in quotes.")
    print_record(allkin.explain(folder, *names, **options), as_json)
