"""What the service accepts. This module imports nothing heavy."""

from dataclasses import dataclass

from allkin.formats.limits import MAX_LENGTH

PORT = 8750
MOST_UPLOADS = 8  # being received at once
STALL_SECONDS = 60  # without a byte of a request's body
MOST_FAULTS = 1000  # listed for one refused file
MOST_PAGE_ITEMS = 1000
MOST_SEARCH_RESIDUES = 40_000
MOST_SEARCHES = 4  # running or waiting


@dataclass(frozen=True)
class Limits:
    max_upload: int = 256 << 20  # bytes, before and after decompression
    max_queue: int = 1000
    max_length: int = MAX_LENGTH
    settle: float = 10.0  # seconds for which a file in the inbox must not change
