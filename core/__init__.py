"""Haarware: from labelled pictures to a verified object detector circuit.

Names are imported on first use, so that `import haarware` and `haarware --help` are instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from haarware.detector import Detector as Detector
    from haarware.errors import InputError as InputError
    from haarware.evaluation import evaluate as evaluate
    from haarware.grouping import Box as Box
    from haarware.hdl.generate import generate as generate
    from haarware.hdl.generate import propose as propose
    from haarware.hdl.synthesis import build as build
    from haarware.media.pictures import read_picture as read_picture
    from haarware.model.cascade import Cascade as Cascade
    from haarware.model.file import load_model as load_model
    from haarware.model.file import save_model as save_model
    from haarware.opencv.writer import export_opencv as export_opencv
    from haarware.recognition.gallery_file import load_gallery as load_gallery
    from haarware.recognition.gallery_file import save_gallery as save_gallery
    from haarware.recognition.recogniser import Recogniser as Recogniser
    from haarware.results.drawing import draw_boxes as draw_boxes
    from haarware.sim.verify import verify as verify
    from haarware.train.recognition.enrolment import enroll as enroll
    from haarware.train.recognition.saving import enroll_to_file as enroll_to_file
    from haarware.train.saving import train_to_file as train_to_file

_EXPORTS = {
    "Box": "grouping",
    "Cascade": "model.cascade",
    "Detector": "detector",
    "InputError": "errors",
    "Recogniser": "recognition.recogniser",
    "build": "hdl.synthesis",
    "draw_boxes": "results.drawing",
    "enroll": "train.recognition.enrolment",
    "enroll_to_file": "train.recognition.saving",
    "evaluate": "evaluation",
    "export_opencv": "opencv.writer",
    "generate": "hdl.generate",
    "load_gallery": "recognition.gallery_file",
    "load_model": "model.file",
    "propose": "hdl.generate",
    "read_picture": "media.pictures",
    "save_gallery": "recognition.gallery_file",
    "save_model": "model.file",
    "train_to_file": "train.saving",
    "verify": "sim.verify",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> object:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
