"""`allkin report`."""

from pathlib import Path

import click

import allkin
from allkin.cli.options import project_argument, release_option


@click.command()
@project_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, dir_okay=False, readable=False),
    help="The file to write.  [default: DIR/results/report.html]",
)
@release_option
def report(folder: Path, output: Path | None, release: int | None) -> None:
    """Write the report: one HTML file that needs no network."""
    click.echo(f"Wrote {allkin.report(folder, output, release=release)}", err=True)
