"""The software recogniser: a photograph or a crop in, names out."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from haarware.grouping import Box
from haarware.media.pictures import Picture, as_grey
from haarware.recognition.faces import as_face, cut_face
from haarware.recognition.gallery import Gallery
from haarware.recognition.gallery_file import load_gallery
from haarware.recognition.reference import Faces, recognise
from haarware.runtime.files import PathLike

if TYPE_CHECKING:
    from haarware.detector import Detector


class Identity(NamedTuple):
    """`name` is None for a stranger, whose `score` is below the gallery's threshold."""

    name: str | None
    score: int


class Recogniser:
    """Names the faces of a gallery's people. One recogniser may serve many threads at once.

    With `closed_set`, nobody is a stranger: every face gets the likeliest name.
    """

    def __init__(self, gallery: Gallery | PathLike, *, closed_set: bool = False) -> None:
        self.gallery = load_gallery(gallery)
        self.closed_set = closed_set
        self._framing = self.gallery.framing

    def identify(self, photograph: Picture) -> list[tuple[Box, Identity]]:
        """Find the faces in a path, a Pillow image or an array, and name each."""
        from haarware.recognition.finding import find_faces

        grey = as_grey(photograph)
        boxes = find_faces(self._detector, grey)
        if not boxes:
            return []
        faces = np.array([cut_face(grey, box, self._framing) for box in boxes])
        return list(zip(boxes, self.identify_faces(faces), strict=True))

    def identify_crop(self, crop: Picture) -> Identity:
        """Name a picture that is one face, cropped as the enrolled ones were."""
        return self.identify_faces(as_face(crop)[None])[0]

    def identify_faces(self, faces: Faces) -> list[Identity]:
        """Name each face in an array of uint8 with shape (faces, 32, 32)."""
        people, tables = self.gallery.people, self.gallery.tables
        return [
            Identity(
                people[person].name if self.closed_set or score >= tables.threshold else None, score
            )
            for person, score in recognise(tables, np.asarray(faces)).tolist()
        ]

    @cached_property
    def _detector(self) -> "Detector":
        from haarware.recognition.finding import framing_detector

        return framing_detector()
