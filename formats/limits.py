"""Limits on input. The command line shows them, so this module imports nothing."""

MAX_LENGTH = 100_000  # residues; titin has 36,000

# A compressed file or an archive may unpack to the larger of these. Annotation, which compresses
# best, comes to about 30 times its packed size.
MAX_EXPANSION = 200
ALWAYS_UNPACKED = 32 << 20  # bytes

MAX_FAULTS = 1000  # in one file, after which the rest of it is not examined
