"""The root of allkin's expected errors."""


class AllkinError(Exception):
    """A fault that the user can mend. The command line prints its message without a traceback."""
