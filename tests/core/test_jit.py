"""The kernel cache, through processes of their own."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from allkin.core import jit
if sys.argv[1] == "unknown Numba":
    jit.QUICK_LOADING.clear()

@jit.kernel
def double(number):
    return 2 * number

print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.mark.parametrize(("numba", "kept"), [("known Numba", 0.5), ("unknown Numba", 0)])
def test_a_kernel_is_cached_and_compiled_again_if_its_files_are_cut(tmp_path, numba, kept):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        command = [sys.executable, tmp_path / "program.py", numba]
        return subprocess.check_output(command, env=environment, text=True).strip()

    assert run() == "42 compiled"
    for file in (tmp_path / "cache").rglob("*.nb?"):
        os.truncate(file, int(file.stat().st_size * kept))
    assert [run(), run()] == ["42 compiled", "42 loaded"]
