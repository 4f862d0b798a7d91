"""The C driver, for a processor beside the detector."""

from pathlib import Path

from haarware.errors import InputError
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.c_header import identity_header, registers_header
from haarware.hdl.output.design import Design, open_design, write_design
from haarware.hdl.system.options import DEFAULT_NAME
from haarware.runtime.files import PathLike

FOLDER = "driver"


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
    write_design(design.folder, design.report, {f"{FOLDER}/{n}": text for n, text in files.items()})
    return design.folder / FOLDER
