"""The C driver, for a processor beside the detector."""

from pathlib import Path

from haarware.errors import InputError
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.c_header import identity_header, registers_header
from haarware.hdl.output.design import DRIVER, Design, add_files, open_design
from haarware.hdl.system.options import DEFAULT_NAME
from haarware.runtime.files import PathLike


def write_driver(design: Design | PathLike) -> Path:
    """Add the driver, this circuit's headers and an example to a folder from `generate`."""
    design = open_design(design)
    plan, here = design_plan(design), Path(__file__).parent
    name = plan.options.name
    if not plan.options.registers:
        raise InputError(f"the driver needs registers: generate {design.folder} with --registers")
    files = {path.name: path.read_text() for path in sorted(here.glob("*.[ch]"))}
    for spell in (str, str.upper):
        files["example.c"] = files["example.c"].replace(
            spell(f"{DEFAULT_NAME}_"), spell(f"{name}_")
        )
    files["haarware_registers.h"] = registers_header()
    files[f"{name}_identity.h"] = identity_header(plan)
    if design.was_edited(f"{DRIVER}/example.c"):  # It is there to be built on.
        del files["example.c"]
    add_files(design, {f"{DRIVER}/{file}": text for file, text in files.items()})
    return design.folder / DRIVER
