"""Frames from video files and cameras, and frames to a video file, through PyAV."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from PIL import Image

from haarware.errors import InputError, WriteError
from haarware.media.pictures import MAX_PIXELS, Grey, as_grey, check_size
from haarware.runtime.files import PathLike, replacing

DEFAULT_RATE = Fraction(25)
TIME_BASE = Fraction(1, 90_000)
# Opening a file decodes its first frames, and a size can change at any frame. Rows are padded.
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS * 9 // 8)}
# By platform: FFmpeg's name for its cameras, and what goes before a camera's own name.
CAMERAS = {
    "linux": ("v4l2", "/dev/video"),
    "darwin": ("avfoundation", ""),
    "win32": ("dshow", "video="),
}


class Frame(NamedTuple):
    """One picture of a video, `time` seconds after the first."""

    number: int
    time: float
    decoded: av.VideoFrame

    def grey(self) -> Grey:
        return as_grey(self._upright("gray"))

    def image(self) -> Image.Image:
        return Image.fromarray(self._upright("rgb24"))

    def _upright(self, pixel_format: str) -> Any:
        """Phones store their rotation beside the pixels."""
        turns = round(self.decoded.rotation / 90)
        return np.rot90(self.decoded.to_ndarray(format=pixel_format), turns)


class Video:
    """A source of frames; use `Video.file` or `Video.camera`. Iterating opens and closes it.

    `rate` and `length`, the number of frames if known, are set once the first frame has come.
    """

    def __init__(self, name: str, address: str, device_format: str | None = None) -> None:
        self.name, self._address, self._device_format = name, address, device_format
        self.rate = DEFAULT_RATE
        self.length: int | None = None

    @classmethod
    def file(cls, path: PathLike) -> "Video":
        return cls(str(path), f"file:{path}")  # FFmpeg would take a colon in a name for a URL.

    @classmethod
    def camera(cls, name: str) -> "Video":
        """`name` is a number such as 0, or on Windows the camera's name."""
        if sys.platform not in CAMERAS:
            raise InputError(f"cameras are not supported on {sys.platform}")
        device_format, prefix = CAMERAS[sys.platform]
        address = name if name.startswith("/") else prefix + name
        return cls(f"camera-{Path(name).name}", address, device_format)

    def __iter__(self) -> Iterator[Frame]:
        try:
            # A video file can be a playlist; the option keeps it from reaching the network.
            with av.open(
                self._address,
                format=self._device_format,
                container_options={"protocol_whitelist": "file"},
                options=DECODER_OPTIONS,
                metadata_errors="replace",
            ) as container:
                yield from self._frames(container)
        except (av.FFmpegError, OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read video {self.name}: {cause}") from None

    def _frames(self, container: Any) -> Iterator[Frame]:
        if not container.streams.video:
            raise ValueError("it has no pictures")
        stream = container.streams.video[0]
        if stream.codec_context is None:
            raise ValueError("its codec is unknown")
        check_size(stream.width, stream.height)
        stream.codec_context.options = dict(DECODER_OPTIONS)
        self.rate, self.length = stream.guessed_rate or DEFAULT_RATE, stream.frames or None
        start = None
        for number, decoded in enumerate(container.decode(stream)):
            time = float(number / self.rate) if decoded.time is None else decoded.time
            start = time if start is None else start
            yield Frame(number, time - start, decoded)
        if start is None:
            raise ValueError("it has no frames")


class VideoWriter:
    """Encodes H.264, at the size of the first frame."""

    def __init__(self, container: Any, source: Video) -> None:
        self._container, self._source = container, source
        self._stream: Any = None
        self._last_time = -1

    def write(self, image: Image.Image, time: float) -> None:
        # Players need even sides.
        image = image.crop((0, 0, image.width + image.width % 2, image.height + image.height % 2))
        if self._stream is None:
            self._stream = self._container.add_stream(
                "h264", self._source.rate, {"preset": "veryfast"}
            )
            self._stream.width, self._stream.height = image.size
            self._stream.codec_context.time_base = TIME_BASE
        frame = av.VideoFrame.from_image(image)
        self._last_time = max(round(time / TIME_BASE), self._last_time + 1)
        frame.pts, frame.time_base = self._last_time, TIME_BASE
        self._container.mux(self._stream.encode(frame))

    def flush(self) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode(None))


@contextmanager
def writing_video(path: PathLike, source: Video) -> Iterator[VideoWriter]:
    """Write an MP4 file with the pace of `source`. It appears only if the block succeeds."""
    try:
        with replacing(path) as scratch, av.open(f"file:{scratch}", "w", "mp4") as container:
            writer = VideoWriter(container, source)
            yield writer
            writer.flush()
    except av.FFmpegError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from None
