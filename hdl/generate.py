"""From a model or a gallery to its circuit."""

import os
from typing import Unpack

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.hdl.detector import generate as detector
from haarware.hdl.detector.generate import Request
from haarware.hdl.output.circuit import Circuit
from haarware.hdl.output.design import Design
from haarware.hdl.recogniser import generate as recogniser
from haarware.model.cascade import Cascade
from haarware.model.file import load_model
from haarware.recognition import is_gallery
from haarware.recognition.gallery import Gallery
from haarware.recognition.tables import SIDE
from haarware.runtime.files import PathLike
from haarware.runtime.keywords import spelt_out
from haarware.runtime.progress import Progress, silent

_FOR_GALLERIES = {"fps", "device", "clock_mhz", "name"}


@spelt_out
def propose(
    model: Cascade | Gallery | PathLike,
    size: tuple[int, int] | None = None,
    **request: Unpack[Request],
) -> Circuit:
    """Choose and estimate a circuit, or say why there is none. Nothing is written.

    A detector needs its frames' `size`. A gallery takes only `fps`, `device`, `clock_mhz` and
    `name`. Options that are left out are chosen so as to reach `fps`.
    """
    if isinstance(model, Cascade) or not (isinstance(model, Gallery) or is_gallery(model)):
        cascade = load_model(model)
        if size is None:
            raise InputError("give --size, the detector's frame size, such as 640x480")
        return detector.propose(cascade, size, **request)
    given = {name for name, value in request.items() if value is not None and value is not False}
    if given - _FOR_GALLERIES:
        raise InputError("a gallery takes only --fps, --device, --clock and --name")
    if size is not None and Size(*size) != (SIDE, SIDE):
        raise InputError(f"a gallery's circuit takes faces of {SIDE}x{SIDE}, not {Size(*size)}")
    return recogniser.propose(
        model,
        fps=request.get("fps"),
        device=request.get("device"),
        clock_mhz=request.get("clock_mhz"),
        name=request.get("name"),
    )


@spelt_out
def generate(
    model: Cascade | Gallery | PathLike,
    size: tuple[int, int] | PathLike | None = None,
    out: PathLike | None = None,
    *,
    progress: Progress = silent,
    **request: Unpack[Request],
) -> Design:
    """Write the circuit that `propose` chooses into the folder `out`.

    A gallery has no size, so its folder may come second: `generate("staff.gallery", "circuit")`.
    """
    if isinstance(size, str | os.PathLike):
        if out is not None:
            raise InputError(f"the size must be a pair such as (640, 480), not {size!r}")
        size, out = None, size
    if out is None:
        raise InputError("give `out`, the folder to write")
    return propose(model, size, **request).write(out, progress=progress)
