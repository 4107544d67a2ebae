"""`allkin search`."""

import json
from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.options import json_option, memory_option, project_argument, release_option
from allkin.cli.worker_options import threads_option


@click.command()
@project_argument
@click.argument("queries", type=click.Path(path_type=Path, dir_okay=False, allow_dash=True))
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    help="A new folder for placements.tsv and homologs.tsv.gz.  [default: print the best hits]",
)
@json_option
@release_option
@threads_option
@memory_option
def search(folder: Path, queries: Path, output: Path | None, as_json: bool, **options: Any) -> None:
    """Find the homologs, family and orthogroup of new sequences.

    QUERIES is protein FASTA, an annotated genome, or - for FASTA on standard input. The project
    does not change.
    """
    found = allkin.search(
        folder, "/dev/stdin" if queries == Path("-") else queries, output, **options
    )
    if as_json:
        click.echo(json.dumps(found.as_json(), indent=2))
    elif not output:
        click.echo(found)
    if output:
        click.echo(f"{found.totals()} Wrote {output}", err=True)
