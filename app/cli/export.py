"""`allkin export`."""

from pathlib import Path
from typing import Any

import click

import allkin
from allkin.api.export_formats import FORMATS
from allkin.cli.options import memory_option, project_argument, release_option
from allkin.cli.worker_options import threads_option


@click.command()
@project_argument
@click.option("--format", required=True, type=click.Choice(list(FORMATS)), help="What to write.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    help="A file, - for standard output, or a new folder for a format of several files.  "
    "[default: in DIR/exports]",
)
@click.option("--genome", "genomes", multiple=True, help="Keep this genome. May be repeated.")
@click.option("--min-score", type=click.FloatRange(min=0), help="Keep pairs with this score.")
@click.option("--max-distance", type=click.FloatRange(min=0), help="Keep pairs this close, in PAM.")
@click.option(
    "--min-coverage",
    type=click.FloatRange(0, 1),
    help="Keep pairs whose shorter range is this share of the longer protein.",
)
@click.option(
    "--oma-filter",
    is_flag=True,
    help="Keep the pairs that OMA goes on to use: coverage 0.61, and 50 residues in each protein.",
)
@click.option(
    "--unbiased/--biased",
    default=None,
    help="Drop or keep stored pairs that owe their score to composition.  "
    "[default: drop them from blast and orthofinder]",
)
@click.option(
    "--missing",
    type=click.IntRange(min=0),
    help="How many genomes a single-copy orthogroup may lack.  [default: 0]",
)
@release_option
@threads_option
@memory_option
def export(
    folder: Path, format: str, output: Path | None, genomes: tuple[str, ...], **options: Any
) -> None:
    """Write pairs, orthologs or a pan-genome in another tool's format."""
    to_terminal = output == Path("-")
    if to_terminal and FORMATS[format].is_folder:
        raise click.UsageError(f"{format} is a folder, and cannot go to standard output.")
    path = allkin.export(
        folder,
        format,
        "/dev/stdout" if to_terminal else output,
        genomes=genomes or None,
        **{name: value for name, value in options.items() if value is not None},
    )
    if not to_terminal:
        click.echo(f"Wrote {path}", err=True)
