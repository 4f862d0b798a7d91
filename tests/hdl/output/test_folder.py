"""The folder that `generate` writes: what it replaces, and who may read it."""

import json
import os

import pytest

import haarware
from haarware import InputError
from haarware.firmware.driver import write_driver
from haarware.hdl.system.options import Options
from haarware.hdl.system.top import detector_ports
from haarware.recognition.gallery import Gallery
from support.people import random_tables, synthetic_people
from support.spots import SPOTS


def gallery(people):
    return Gallery(tuple(synthetic_people(people, 1)), random_tables(people, people, 2, 0))


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_gallerys_circuit_is_private_and_keeps_nothing_of_the_one_before(tmp_path):
    haarware.generate(SPOTS, (8, 8), tmp_path)
    haarware.generate(gallery(2), tmp_path, name="old")
    (tmp_path / "notes.txt").write_text("mine")
    design = haarware.generate(gallery(1), out=tmp_path, name="next")
    written = {"next.v", "next.md", "lint.vlt", "tables.npz", "report.json"}
    assert names(tmp_path) == {*written, "notes.txt"}
    for path in (*(tmp_path / name for name in written), design.build_folder("part").parent):
        assert path.stat().st_mode & 0o077 == 0, path

    design.verilog_path.write_text("// Edited\n" + design.verilog_path.read_text())
    with pytest.raises(
        InputError, match=r"next\.v is from the earlier gallery and has been edited"
    ):
        haarware.generate(gallery(1), tmp_path, name="newer")


def test_edits_and_linked_files_outlive_the_next_circuit(tmp_path):
    folder, mine = tmp_path / "circuit", tmp_path / "mine.json"
    write_driver(haarware.generate(SPOTS, (8, 8), folder, name="old", registers=True))
    edited = [folder / "old.md", folder / "driver/example.c"]
    for path in edited:
        path.write_text("mine")
    write_driver(haarware.generate(SPOTS, (8, 8), folder, name="next", registers=True))
    assert [path.read_text() for path in edited] == ["mine", "mine"]
    assert not names(folder) & {"old.v", "old.core", "testbench/old_tb.v"}

    mine.write_text("my model")
    (folder / "model.json").unlink()
    (folder / "model.json").symlink_to(mine)
    with pytest.raises(InputError, match="not written by Haarware"):
        haarware.generate(SPOTS, (8, 8), folder)
    assert mine.read_text() == "my model"


@pytest.mark.parametrize("listed", ["../mine", "testbench/../../mine", os.devnull])
def test_a_report_cannot_list_a_file_outside_its_folder(tmp_path, listed):
    (tmp_path / "mine").touch()
    (tmp_path / "circuit").mkdir()
    report = {"kind": "detector", "module": "a", "cycles_per_frame": 1, "files": [listed]}
    (tmp_path / "circuit/report.json").write_text(json.dumps(report))
    with pytest.raises(InputError, match="no file of a circuit's folder"):
        haarware.generate(SPOTS, (8, 8), tmp_path / "circuit")
    assert (tmp_path / "mine").exists()


@pytest.mark.parametrize("model", [SPOTS, gallery(1)], ids=["model", "gallery"])
def test_names_that_clash_are_refused(model):
    size, camera = (32, 32), {"clock_mhz": 1, "total": (32, 32)}
    everything = Options(frame=size, camera=camera, overlay=True, registers=True)
    ports = [*detector_ports(everything), "s_axis_face_tdata", "m_axis_identity_tready"]
    for name in (*ports, "wire", "std", "TOP", "haarware_pins", "Nul", "LUT4", "DP16KD", "rPLL"):
        with pytest.raises(InputError, match=repr(name)):
            haarware.propose(model, size, name=name)
    assert haarware.propose(model, size, name="Faces").report.module == "Faces"
