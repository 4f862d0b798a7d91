"""The C driver, for a processor beside the detector."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector.generate import design_plan
from haarware.hdl.output.c_header import identity_header, model_header, registers_header
from haarware.hdl.output.design import DRIVER, Design, add_files, open_design
from haarware.hdl.system.options import DEFAULT_NAME
from haarware.model.file import load_model
from haarware.runtime.files import PathLike

# Of the part of a name in C, and of its header's, that comes from a model's file.
_LONGEST_LABEL = 64


def write_driver(
    design: Design | PathLike,
    models: Sequence[PathLike] = (),
    *,
    size: tuple[int, int] | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
) -> Path:
    """Add the driver, this circuit's headers and an example to a folder from `generate`.

    For a compact core, each of `models` gets a header that `haarware_load` can load, for frames of
    `size` (by default the circuit's) and objects from `min_size` to `max_size` wide.
    """
    # Read afresh: a `Design` does not know of the files that an earlier call added.
    design = open_design(open_design(design).folder)
    plan, here = design_plan(design), Path(__file__).parent
    name = plan.options.name
    if not plan.options.registers:
        raise InputError(f"the driver needs registers: generate {design.folder} with --registers")
    if not models and (size, min_size, max_size) != (None, None, None):
        raise InputError("--size, --min-size and --max-size need --model")
    files = {path.name: path.read_text() for path in sorted(here.glob("*.[ch]"))}
    for spell in (str, str.upper):
        files["example.c"] = files["example.c"].replace(
            spell(f"{DEFAULT_NAME}_"), spell(f"{name}_")
        )
    files["haarware_registers.h"] = registers_header()
    files[f"{name}_identity.h"] = identity_header(plan)
    for model, label in zip(models, model_labels(models, size), strict=True):
        if not plan.slot:
            raise InputError("only a compact core loads models: generate it with --core compact")
        cascade, frame = load_model(model), Size(*size or plan.frame)
        try:
            image = plan.slot.image(cascade, frame, min_size=min_size, max_size=max_size)
        except InputError as limit:
            raise InputError(f"{design.folder} cannot take {model}: {limit}") from None
        files[f"{name}_model_{label}.h"] = model_header(plan, label, cascade, frame, image)
    if design.was_edited(f"{DRIVER}/example.c"):  # It is there to be built on.
        del files["example.c"]
    add_files(design, {f"{DRIVER}/{file}": text for file, text in files.items()})
    return design.folder / DRIVER


def model_labels(models: Sequence[PathLike], size: tuple[int, int] | None = None) -> list[str]:
    """How each model's name in C ends: with its file's, and any size. Clashes are numbered."""
    labels: list[str] = []
    for model in models:
        plain = re.sub("[^a-z0-9]+", "_", Path(model).stem.lower())[:_LONGEST_LABEL].strip("_")
        plain = label = (plain or "unnamed") + (f"_{Size(*size)}" if size else "")
        numbers = count(2)
        while label in labels:
            label = f"{plain}_{next(numbers)}"
        labels.append(label)
    return labels
