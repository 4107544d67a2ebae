"""Compilation of kernels, with a cache that is safe to share and needs no writable install."""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Setting NUMBA_CPU_NAME and NUMBA_CPU_FEATURES compiles for another CPU than the host's.
CPU_FEATURES = frozenset(
    os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten()).split(",")
)
# The releases of Numba whose cache `_load_without_compiler` knows from the inside.
QUICK_LOADING = {(0, 68)}


@cache
def _cache_root() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = Path(numba.config.CACHE_DIR or home) / "allkin"
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return Path(_scratch().name)
    return root


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """A private folder that lasts as long as the process."""
    return tempfile.TemporaryDirectory(prefix="allkin-kernels-")


@cache
def _cache_folder(package: Path) -> Path:
    """One folder for each CPU type and state of the sources.

    Numba alone would miss an edit to a helper in another file, and can pair one CPU's index with
    another's code when two nodes fill a shared cache at once.
    """
    digest = hashlib.sha256(",".join(sorted(CPU_FEATURES)).encode())
    digest.update((numba.config.CPU_NAME or binding.get_host_cpu_name()).encode())
    for source in (*sorted(package.glob("*.py")), Path(__file__), Path(__file__).with_stem("simd")):
        digest.update(source.read_bytes())
    folder = _cache_root() / digest.hexdigest()[:16]
    # Numba does not sync what it writes, so a machine that stops can leave its files empty.
    for entry in folder.glob("*/*.nb[ic]"):
        if not entry.stat().st_size:
            entry.unlink(missing_ok=True)
    return folder


def _load_without_compiler(disk_cache: Any) -> None:
    """Numba's own way first loads its whole compiler, which takes 0.8 s."""
    from numba.core.runtime import rtsys

    def load_overload(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return disk_cache._load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # cut short, and so compiled again
            disk_cache.flush()
            return None

    disk_cache.load_overload = load_overload


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    folder = _cache_folder(Path(function.__code__.co_filename).parent)
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    finally:
        numba.config.CACHE_DIR = before
    if numba.version_info.short in QUICK_LOADING:
        _load_without_compiler(compiled._cache)
    return compiled


# Unlike njit, this does not compile a copy for each constant argument.
_jitable = partial(register_jitable, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references and cannot allocate."""
    return _jitable()(function)


def inlined(function: Function) -> Function:
    """A helper in a hot loop that LLVM would find too long to inline."""
    return _jitable(forceinline=True)(function)


def is_cached(compiled: Any) -> bool:
    """Whether a kernel has been compiled before, in this process or another."""
    pattern = f"*.{compiled.__name__}-*.nbc"
    return bool(compiled.signatures) or any(Path(compiled.stats.cache_path).glob(pattern))
