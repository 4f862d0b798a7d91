import runpy
import sys
import tarfile
from pathlib import Path

import pytest

UNPACK_CARS = Path(__file__).parent.parent / "examples/uiuc_cars.py"


@pytest.mark.parametrize("name", ["missing.tar", "page.tar.gz", "other.tar"])
def test_a_wrong_archive_of_cars_is_refused(tmp_path, monkeypatch, capsys, name):
    (tmp_path / "page.tar.gz").write_text("<html>")
    with tarfile.open(tmp_path / "other.tar", "w") as archive:
        archive.add(UNPACK_CARS, "other.py")
    monkeypatch.setattr(sys, "argv", ["uiuc_cars.py", str(tmp_path / name), str(tmp_path / "cars")])
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(UNPACK_CARS), run_name="__main__")
    assert "cannot unpack" in capsys.readouterr().err and not (tmp_path / "cars").exists()
