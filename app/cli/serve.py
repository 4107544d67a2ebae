"""`allkin serve`."""

from pathlib import Path
from typing import Any

import click

from allkin.cli.input_options import reading_options
from allkin.cli.options import Size, memory_option, project_argument
from allkin.cli.orthologs import tree_options
from allkin.cli.settings_options import settings_options
from allkin.cli.worker_options import with_worker_options
from allkin.launch.options import WorkerOptions
from allkin.service.limits import PORT, Limits


@click.command()
@project_argument
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, help="0 picks a free one.")
@click.option(
    "--inbox",
    metavar="FOLDER",
    type=click.Path(path_type=Path, file_okay=False),
    help="Add the genomes that appear here.  [default: DIR/inbox]",
)
@click.option(
    "--settle",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=Limits.settle,
    help="How long a file in the inbox must stay unchanged.",
)
@click.option(
    "--max-upload",
    type=Size(),
    default=f"{Limits.max_upload >> 20}M",
    help="The largest file or archive, before and after decompression.",
)
@click.option(
    "--max-queue",
    metavar="N",
    type=click.IntRange(min=1),
    default=Limits.max_queue,
    help="The most jobs that may wait.",
)
@reading_options
@tree_options
@with_worker_options
@memory_option
@settings_options
def serve(folder: Path, worker_options: WorkerOptions, **options: Any) -> None:
    """Receive genomes and answer queries over HTTP.

    The project in DIR is created if need be. Requests need the token in DIR/service/token.
    """
    from allkin.service import server

    server.serve(folder, **vars(worker_options), **options)
