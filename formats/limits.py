"""Limits on input. The command line shows them, so this module imports nothing."""

MAX_LENGTH = 100_000  # residues; titin has 36,000
