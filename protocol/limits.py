"""The most that a master and a worker accept from each other."""

# Bytes in one message. A larger result travels in pieces.
LIMIT_TO_MASTER = 4 << 20
LIMIT_TO_WORKER = 1 << 30

MOST_THREADS = 4096
