"""The options of every command that aligns."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from allkin.align.errors import AllkinError
from allkin.staffing import ENGINES, Staffing

threads_option = click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Threads on this machine.  [default: the cores allocated]",
)

_OPTIONS = (
    threads_option,
    click.option(
        "--workers",
        type=click.IntRange(min=0),
        metavar="N",
        help="Local workers that share the threads.  [default: 1]",
    ),
    click.option(
        "--engine",
        type=click.Choice(ENGINES),
        default=ENGINES[0],
        show_default=True,
        help="What computes the first pass. The results are the same.",
    ),
)


def staffing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one argument, `staffing`."""

    @wraps(command)
    def gather(*arguments: Any, **options: Any) -> Any:
        try:
            staffing = Staffing(**{f.name: options.pop(f.name) for f in fields(Staffing)})
        except AllkinError as error:
            raise click.UsageError(str(error)) from error
        return command(*arguments, staffing=staffing, **options)

    for option in reversed(_OPTIONS):
        option(gather)
    return gather
