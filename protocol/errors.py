"""What goes wrong between a master and a worker."""

from allkin.core.errors import AllkinError


class ProtocolError(AllkinError):
    """A message that breaks the protocol."""
