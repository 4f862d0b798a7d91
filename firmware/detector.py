"""A board in the place of the software detector."""

import threading
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.detector import Detector
from haarware.errors import InputError
from haarware.firmware.link.host import Link, LinkError
from haarware.geometry import Size
from haarware.grouping import OVERHANG, Box, group_for
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.video.words import Flag
from haarware.media.pictures import Grey, Picture
from haarware.model.cascade import Cascade
from haarware.model.file import model_hash
from haarware.model.network import MAX_NUDGE
from haarware.reference.colour import as_channel
from haarware.runtime.files import PathLike
from haarware.sim.comparison import read_words


class _Answer(np.ndarray):
    """Hits that bring their boxes along, since only the board or the picture's size gives them."""

    boxes: list[Box]


class BoardDetector(Detector):
    """Finds objects with the board on `port`, which must hold `model`. Close it after use.

    A smaller picture is padded to the board's frame, and a larger one is scaled down; boxes are
    in the picture's own pixels. A board that groups hits itself gives no `hits`.
    """

    def __init__(
        self,
        model: Cascade | PathLike,
        port: PathLike,
        *,
        min_score: int | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
    ) -> None:
        super().__init__(
            model, min_score=min_score, min_size=min_size, max_size=max_size, threads=1
        )
        self.link, self._lock = Link(port), threading.Lock()
        board = self.link.identity
        if min_score is None and board.sends_boxes:
            self.min_score = board.min_score
        if problem := self._disagreement():
            self.close()
            raise InputError(f"the board on {self.link.name} {problem}")

    def _disagreement(self) -> str | None:
        board, wanted = self.link.identity, model_hash(self.cascade)
        if board.model_hash != wanted:
            return f"holds another model: its hash is {board.model_hash:08x}, not {wanted:08x}"
        if self.min_score < board.min_score:
            return f"drops boxes that score less than {board.min_score}; generate with --min-score"
        sizes = (self.min_size, board.min_size), (self.max_size, board.max_size)
        if any(asked not in (None, built) for asked, built in sizes):
            return "was generated with another --min-size or --max-size"
        return None

    def close(self) -> None:
        self.link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def hits(self, picture: Picture) -> NDArray[np.int32]:
        """The board's hits, in the picture as it was sent."""
        grey, board = as_channel(picture, self.cascade.colour), self.link.identity
        size = Size(*grey.shape[::-1])
        hits, boxes = np.empty((0, 4 + bool(self.cascade.classes)), np.int32), list[Box]()
        if self.cascade.levels(size):
            sent = _shrunk(grey, board.frame)
            hits, boxes = self._ask(sent, picture if isinstance(picture, str | Path) else "a frame")
            boxes = _enlarged(boxes, Size(*sent.shape[::-1]), size)
        answer = hits.view(_Answer)
        answer.boxes = boxes
        return answer

    def group(self, hits: NDArray[np.int32]) -> list[Box]:
        boxes: list[Box] | None = getattr(hits, "boxes", None)
        return super().group(hits) if boxes is None else boxes

    def _ask(self, grey: Grey, name: object) -> tuple[NDArray[np.int32], list[Box]]:
        board, (height, width) = self.link.identity, grey.shape
        padding = (0, board.height - height), (0, board.width - width)
        with self._lock:
            words = self.link.run(np.pad(grey, padding, "edge"))
        end = END_WORD.from_bits(int(words[-1]))
        if end.faults & Flag.TOO_MANY_HITS:
            raise InputError(
                f"{name} has more than the {board.hit_capacity:,} hits that the board can"
                " group; generate with a larger --max-hits, or without --boxes"
            )
        per_result = 1 + board.sends_boxes
        if end.faults & ~int(Flag.TOO_MANY_BOXES) or end.count * per_result != len(words) - 1:
            raise LinkError(f"the board on {self.link.name} sent a bad end word, {words[-1]:#x}")
        hits, boxes = read_words(words, board.sends_boxes, self.cascade.classes)
        if not self._possible(hits, boxes or []):
            raise LinkError(
                f"the board on {self.link.name} sent results that lie outside its frame or have"
                " no score; check it with `haarware verify --port`"
            )
        if boxes is not None:
            return hits, [box for box in boxes if box.score >= self.min_score]
        # Levels grow from the top left, so windows inside the picture never see the padding.
        picture = Size(width, height)
        if picture != board.frame:
            overhang = self.cascade.border + MAX_NUDGE * _corrects(self.cascade)
            hits = hits[_inside(hits, picture, self.cascade, overhang)]
        return hits, group_for(self.cascade, hits, picture, min_score=self.min_score)

    def _possible(self, hits: NDArray[np.int32], boxes: list[Box]) -> bool:
        frame, cascade = self.link.identity.frame, self.cascade
        inside = _inside(hits, frame, cascade, OVERHANG if _corrects(cascade) else cascade.border)
        known = (hits[:, 4:] < cascade.class_count).all()
        return bool(inside.all() and known and hits[:, 3].all()) and all(
            x < x + width <= frame.width and y < y + height <= frame.height and 0 < score < 2**32
            for x, y, width, height, score in boxes
        )


def _corrects(cascade: Cascade) -> bool:
    return bool(cascade.network and cascade.network.corrects)


def _inside(
    hits: NDArray[np.int32], picture: Size, cascade: Cascade, overhang: int
) -> NDArray[np.bool_]:
    """Which hits are windows of the picture's pyramid, or reach at most `overhang` outside it."""
    sizes = [level.size for level in cascade.levels(picture)]
    sizes += sizes[-1:] * _corrects(cascade)  # A correction can lead one level further.
    last = np.array(sizes) - cascade.window + overhang
    limits, places = last[np.minimum(hits[:, 0], len(last) - 1)], hits[:, 1:3]
    return np.asarray(
        ((-overhang <= places) & (places <= limits)).all(1) & (hits[:, 0] < len(last))
    )


def _shrunk(grey: Grey, frame: Size) -> Grey:
    height, width = grey.shape
    scale = min(frame.width / width, frame.height / height)
    if scale >= 1:
        return grey
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.asarray(Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR))


def _enlarged(boxes: list[Box], sent: Size, picture: Size) -> list[Box]:
    """Boxes in the picture's pixels. Those of a board that groups may reach into the padding."""
    enlarged = []
    for box in boxes:
        x, y, width, height, _ = box
        if 2 * x + width <= 2 * sent.width and 2 * y + height <= 2 * sent.height:
            left, top, right, bottom = (
                min(round(edge * picture[axis % 2] / sent[axis % 2]), picture[axis % 2])
                for axis, edge in enumerate((x, y, x + width, y + height))
            )
            enlarged.append(box._replace(x=left, y=top, width=right - left, height=bottom - top))
    return enlarged
