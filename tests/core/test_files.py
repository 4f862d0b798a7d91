import os

import pytest

from haarware.errors import InputError
from haarware.runtime.files import read_bytes, replacing, write_file, write_files


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    write_file(tmp_path / "a.txt", "old")
    with pytest.raises(InputError, match=r"a\.txt: No space"):
        with replacing(tmp_path / "a.txt") as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_files_that_belong_together_are_replaced_together(tmp_path):
    write_files({tmp_path / "new" / "é a": "old", tmp_path / "b": b"old"})
    with pytest.raises(InputError, match="it is a folder"):
        write_files({tmp_path / "b": "new", tmp_path / "new": "new"})
    assert (tmp_path / "b").read_text() == (tmp_path / "new" / "é a").read_text() == "old"


def test_reading_stops_at_the_limit(tmp_path):
    write_file(tmp_path / "a", bytes(2**20 + 1))
    assert len(read_bytes(tmp_path / "a", what="model", limit=2**20 + 1)) == 2**20 + 1
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_bytes(tmp_path / "a", what="model", limit=2**20)


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a").touch(mode=0o600)
    write_file(tmp_path / "a", "new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_not_replaced_and_a_file_is_no_folder(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        write_file(tmp_path / "pipe", "new")
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="Not a directory"):
        write_file(tmp_path / "a" / "b", "new")
