"""Settings for glibc's allocator. Other C libraries are left as they are."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def use_one_heap() -> None:
    """Call this before any thread starts.

    glibc would keep a heap for each thread, as large as the thread's largest task. It would also
    fetch new pages for each task's arrays, which costs more than filling them.
    """
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def give_back_memory() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
