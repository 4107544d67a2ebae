"""The argument and options of the commands that read proteomes."""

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

_PARAMETERS = (
    click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False)),
    click.option(
        "--isoforms",
        multiple=True,
        type=click.Path(path_type=Path, dir_okay=False),
        help="A protein-to-gene table or OMA .splice file: keep each gene's longest protein.",
    ),
    max_length_option,
)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Pass `paths` (possibly none), `isoforms` and `max_length` to a command."""
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command
