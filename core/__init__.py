"""Haarware: integer Haar cascades, and the reference that runs them.

Names are imported on first use, so that `import haarware` and `haarware --help` are instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from haarware.detector import Detector as Detector
    from haarware.errors import InputError as InputError
    from haarware.evaluation import evaluate as evaluate
    from haarware.grouping import Box as Box
    from haarware.media.pictures import read_picture as read_picture
    from haarware.model.cascade import Cascade as Cascade
    from haarware.model.file import load_model as load_model
    from haarware.model.file import save_model as save_model
    from haarware.opencv.writer import export_opencv as export_opencv
    from haarware.recognition.gallery_file import load_gallery as load_gallery
    from haarware.recognition.gallery_file import save_gallery as save_gallery
    from haarware.recognition.recogniser import Recogniser as Recogniser
    from haarware.results.drawing import draw_boxes as draw_boxes

_EXPORTS = {
    "Box": "grouping",
    "Cascade": "model.cascade",
    "Detector": "detector",
    "InputError": "errors",
    "Recogniser": "recognition.recogniser",
    "draw_boxes": "results.drawing",
    "evaluate": "evaluation",
    "export_opencv": "opencv.writer",
    "load_gallery": "recognition.gallery_file",
    "load_model": "model.file",
    "read_picture": "media.pictures",
    "save_gallery": "recognition.gallery_file",
    "save_model": "model.file",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> object:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})
