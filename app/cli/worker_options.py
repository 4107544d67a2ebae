"""The options of every command that aligns."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from allkin.core.errors import AllkinError
from allkin.launch.options import CLUSTERS, ENGINES, WorkerOptions
from allkin.protocol.limits import MOST_THREADS

threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MOST_THREADS),
    metavar="N",
    help="Threads on this machine.  [default: the cores allocated]",
)


def _job_options(
    context: click.Context, option: object, texts: tuple[str, ...]
) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {}
    for key, equals, value in (text.partition("=") for text in texts):
        if not equals:
            raise click.BadParameter("write KEY=VALUE, as in cores=16")
        options.setdefault(key.replace("_", "-"), []).append(value)
    return options


_OPTIONS = (
    threads_option,
    click.option(
        "--workers",
        type=click.IntRange(min=0),
        metavar="N",
        help="Local workers that share the threads.  [default: 1, or 0 on a cluster]",
    ),
    click.option(
        "--engine",
        type=click.Choice(ENGINES),
        default=ENGINES[0],
        show_default=True,
        help="What computes the first pass. The results are the same.",
    ),
    click.option(
        "--listen",
        metavar="HOST[:PORT]",
        help="Accept remote workers here (0.0.0.0 for every interface).",
    ),
    click.option(
        "--advertise",
        metavar="HOST[:PORT]",
        help="The address that workers dial.  [default: that of --listen, or this host's name]",
    ),
    click.option(
        "--connection-file",
        type=click.Path(dir_okay=False),
        help="Where to write the file that workers need.  [default: DIR/connect.json]",
    ),
    click.option(
        "--cluster", type=click.Choice(CLUSTERS), help="Submit workers to this batch system."
    ),
    click.option("--jobs", type=int, metavar="N", help="How many jobs --cluster keeps going."),
    click.option(
        "--job-option",
        "job_options",
        multiple=True,
        callback=_job_options,
        metavar="KEY=VALUE",
        help="A dask-jobqueue setting, such as cores=16, memory=16GiB, walltime=04:00:00, "
        "queue=long or account=lab. Repeatable.",
    ),
    click.option("--dask", metavar="ADDRESS", help="Use the workers of this Dask scheduler."),
)


def with_worker_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one argument, `worker_options`."""

    @wraps(command)
    def gather(*arguments: Any, **options: Any) -> Any:
        try:
            worker_options = WorkerOptions(
                **{f.name: options.pop(f.name) for f in fields(WorkerOptions)}
            )
        except AllkinError as error:
            raise click.UsageError(str(error)) from error
        return command(*arguments, worker_options=worker_options, **options)

    for option in reversed(_OPTIONS):
        option(gather)
    return gather
