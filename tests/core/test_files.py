import signal
import subprocess
import sys

import pytest

from allkin.core.files import filling, replacing, write_json, write_secret

KILLED_WRITER = """
import os, pathlib, sys
from allkin.core.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_killed_writers_draft_is_removed_and_a_live_ones_is_not(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "a"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert len(names(tmp_path)) == 1
    with replacing(tmp_path / "b") as draft:
        draft.write_text("whole")
        write_json(tmp_path / "c", 1)
    assert names(tmp_path) == ["b", "c"]
    assert (tmp_path / "b").read_text() == "whole"


def test_a_folder_gets_all_its_files_or_none(tmp_path):
    def fill(divisor):
        with filling(tmp_path) as drafts:
            (drafts / "a").write_text("first")
            (drafts / "b").write_text(str(1 / divisor))

    with pytest.raises(ZeroDivisionError):
        fill(0)
    assert names(tmp_path) == []
    fill(1)
    assert names(tmp_path) == ["a", "b"]


def test_only_its_owner_reads_a_secret(tmp_path):
    (tmp_path / "key").touch(0o644)
    write_secret(tmp_path / "key", "secret")
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
