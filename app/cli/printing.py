"""What commands print."""

import json
from dataclasses import asdict
from typing import Any

import click


def print_record(record: Any, as_json: bool) -> None:
    """Print a dataclass in its own words, or its fields as JSON."""
    click.echo(json.dumps(asdict(record), indent=2) if as_json else record)
