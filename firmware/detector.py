"""A board in the place of the software detector."""

import threading
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarware.detector import Detector
from haarware.errors import InputError
from haarware.firmware.link.host import Link
from haarware.firmware.link.port import LinkError
from haarware.geometry import Size
from haarware.grouping import OVERHANG, Box, FramedHits, group_for
from haarware.hdl.lib.words import END_WORD
from haarware.hdl.video.words import Flag
from haarware.media.pictures import Grey, Picture
from haarware.model.cascade import Cascade
from haarware.model.file import model_hash
from haarware.model.network import MAX_NUDGE
from haarware.reference.colour import as_channel
from haarware.runtime.files import PathLike
from haarware.runtime.progress import Progress, silent
from haarware.sim.comparison import read_words

# Images for this many sizes of picture are kept.
_IMAGES_KEPT = 64


class _Answer(FramedHits):
    """Hits that bring their boxes along, since only the board or the picture's size gives them."""

    boxes: list[Box]


class BoardDetector(Detector):
    """Finds objects with the board on `port`. Close it after use.

    A compact core is loaded with `model` and each picture's size; `progress` hears of the first
    load. Any other board must hold `model`, and smaller pictures are padded to its frame. Larger
    ones are scaled down; boxes are in the picture's own pixels. A board that groups hits itself
    gives no `hits`.
    """

    def __init__(
        self,
        model: Cascade | PathLike,
        port: PathLike,
        *,
        min_score: int | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        progress: Progress = silent,
    ) -> None:
        super().__init__(
            model, min_score=min_score, min_size=min_size, max_size=max_size, threads=1
        )
        self.link, self._lock, self._progress = Link(port), threading.Lock(), progress
        self._image = lru_cache(_IMAGES_KEPT)(partial(self.link.image, self.cascade))
        board = self.link.identity
        if min_score is None and board.sends_boxes and self._is_the_boards_own:
            self.min_score = board.min_score
        try:
            self._check_board()
        except InputError:
            self.close()
            raise

    @property
    def _is_the_boards_own(self) -> bool:
        return self.link.identity.model_hash == model_hash(self.cascade)

    def _check_board(self) -> None:
        """Refuse now, before the board's model is touched, what would fail for every picture."""
        board, where = self.link.identity, f"the board on {self.link.name}"
        sizes = (self.min_size, board.min_size), (self.max_size, board.max_size)
        if self.link.slot:
            self._image(board.frame, None, self.max_size)
        elif not self._is_the_boards_own:
            raise InputError(
                f"{where} holds another model: its hash is {board.model_hash:08x}, not"
                f" {model_hash(self.cascade):08x}; one generated with --core compact loads any"
            )
        elif any(asked not in (None, built) for asked, built in sizes):
            raise InputError(f"{where} was generated with another --min-size or --max-size")
        if self.min_score < board.min_score:
            raise InputError(
                f"{where} drops boxes that score less than {board.min_score};"
                " generate with --min-score"
            )

    def close(self) -> None:
        self.link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def hits(self, picture: Picture) -> NDArray[np.int32]:
        """The board's hits, in the picture as it was sent."""
        grey = as_channel(picture, self.cascade.colour)
        if not grey.size:
            return super().hits(picture)
        sent = _shrunk(grey, self.link.identity.frame)
        size, sent_size = Size(*grey.shape[::-1]), Size(*sent.shape[::-1])
        hits, boxes = np.empty((0, 4 + bool(self.cascade.classes)), np.int32), list[Box]()
        least, most = self._object_widths(sent_size.width / size.width)
        if self.cascade.levels(sent_size, min_size=least, max_size=most):
            name = picture if isinstance(picture, str | Path) else "a frame"
            hits, boxes = self._ask(sent, least, most, name)
            boxes = _enlarged(boxes, sent_size, size)
        answer = hits.view(_Answer)
        answer.boxes, answer.frame = boxes, sent_size
        return answer

    def group(self, hits: NDArray[np.int32]) -> list[Box]:
        boxes: list[Box] | None = getattr(hits, "boxes", None)
        return super().group(hits) if boxes is None else boxes

    def _object_widths(self, scale: float) -> tuple[int | None, int | None]:
        """The limits to load, in the pixels that are sent. Other boards have theirs built in."""
        if not self.link.slot:
            return None, None
        least, most = (
            size and max(round(size * scale), 1) for size in (self.min_size, self.max_size)
        )
        return least, most

    def _ask(
        self, grey: Grey, least: int | None, most: int | None, name: object
    ) -> tuple[NDArray[np.int32], list[Box]]:
        board, picture = self.link.identity, Size(*grey.shape[::-1])
        frame = picture if self.link.slot and not board.sends_boxes else board.frame
        padding = (0, frame.height - picture.height), (0, frame.width - picture.width)
        with self._lock:
            loads = self.link.loads
            words = self.link.run(np.pad(grey, padding, "edge"), self._image(frame, least, most))
            if self.link.loads and not loads:
                self._progress(f"Loaded the model onto the board, for {frame} frames")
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
        if not self._possible(hits, boxes or [], frame):
            raise LinkError(
                f"the board on {self.link.name} sent results that lie outside its frame or have"
                " no score; check it with `haarware verify --port`"
            )
        if boxes is not None:
            return hits, [box for box in boxes if box.score >= self.min_score]
        # Levels grow from the top left, so windows inside the picture never see the padding.
        if picture != frame:
            overhang = self.cascade.border + MAX_NUDGE * _corrects(self.cascade)
            hits = hits[_inside(hits, picture, self.cascade, overhang)]
        return hits, group_for(self.cascade, hits, picture, min_score=self.min_score)

    def _possible(self, hits: NDArray[np.int32], boxes: list[Box], frame: Size) -> bool:
        cascade = self.cascade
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
