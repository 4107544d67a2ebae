"""The root of allkin's expected errors. It lives in the lowest layer so that all can raise it."""


class AllkinError(Exception):
    """A fault that the user can mend. The command line prints its message without a traceback."""
