"""The most that a master and a worker accept from each other."""

FRAME_BYTES = 4 << 20  # a larger array travels in several frames
MOST_THREADS = 4096
