"""What the service accepts. This module imports nothing heavy."""

from dataclasses import dataclass

PORT = 8750
MOST_CONNECTIONS = 1000  # or half of the process's descriptors
HEADER_SECONDS = 10  # for a connection to send the headers of its next request
STALL_SECONDS = 60  # without a byte of a request's body sent, or of an answer read
MOST_UPLOADS = 8  # being received at once
MOST_PAGE_ITEMS = 1000
MOST_SEARCH_BYTES = 16 << 20
MOST_SEARCH_RESIDUES = 40_000  # of one sequence
MOST_SEARCHES = 4  # running or waiting
MOST_SORTED_HITS = 2_000_000


@dataclass(frozen=True)
class Limits:
    max_upload: int = 256 << 20  # bytes, before and after decompression
    max_queue: int = 1000
    settle: float = 10.0  # seconds for which a file in the inbox must not change
