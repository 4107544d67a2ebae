"""The argument and options of the commands that read genomes."""

from collections.abc import Callable
from pathlib import Path

import click

from allkin.formats.limits import MAX_LENGTH

max_length_option = click.option(
    "--max-length",
    type=click.IntRange(min=1),
    default=MAX_LENGTH,
    show_default=True,
    help="Refuse proteins with more residues than this.",
)
_call_genes_option = click.option(
    "--call-genes",
    is_flag=True,
    help="Find the genes of prokaryotic assemblies that have no annotation (extra: genes).",
)
_genetic_code_option = click.option(
    "--genetic-code",
    type=click.IntRange(1, 33),
    metavar="N",
    help="NCBI's number of the code to translate by where a file states none.  [default: inferred]",
)
_paths_argument = click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
_isoforms_option = click.option(
    "--isoforms",
    multiple=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="A protein-to-gene table, annotation or OMA .splice file: keep each gene's longest.",
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Pass `call_genes`, `genetic_code` and `max_length` to a command."""
    return _call_genes_option(_genetic_code_option(max_length_option(command)))


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Pass `paths` (possibly none), `isoforms` and the reading options to a command."""
    return _paths_argument(_isoforms_option(reading_options(command)))
