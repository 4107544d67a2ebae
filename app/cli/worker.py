"""`allkin worker`"""

from pathlib import Path

import click

from allkin.cli.options import memory_option
from allkin.cli.worker_options import threads_option
from allkin.core.allocation import default_threads
from allkin.launch.options import WORKER_WAIT_SECONDS


@click.command()
@click.option(
    "--connect",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The master's connect.json, or a copy. It need not exist yet.",
)
@threads_option
@memory_option
@click.option(
    "--wait",
    type=click.FloatRange(min=2),
    default=WORKER_WAIT_SECONDS,
    metavar="SECONDS",
    help="Give up after so long without a master; inf for never.",
)
@click.option(
    "--alive-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Touch this file every second while the master answers, for a health check.",
)
def worker(
    connect: Path, threads: int | None, memory: int | None, wait: float, alive_file: Path | None
) -> None:
    """Work for a master that runs with --listen, until its run ends."""
    from allkin.align.aligner import Aligner
    from allkin.worker.remote import work
    from allkin.worker.runner import Capacity

    capacity = Capacity.of(threads or default_threads(), memory)
    work(connect, capacity=capacity, wait=wait, factory=Aligner, alive_file=alive_file)
