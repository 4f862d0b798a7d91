"""Boxes drawn on pictures."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from haarware.grouping import Box
from haarware.media.pictures import Picture, as_image
from haarware.runtime.files import PathLike, replacing
from haarware.runtime.outputs import COPY_SIGNATURE, PICTURE_COPY

COLOUR = (0, 230, 80)


def draw_boxes(
    picture: Picture, boxes: Sequence[Box], labels: Sequence[str] | None = None
) -> Image.Image:
    """Return an RGB copy of the picture with each box outlined, and its label or else its class."""
    image = as_image(picture).convert("RGB")
    canvas = ImageDraw.Draw(image)
    line = max(2, min(image.size) // 300)
    for box in boxes:
        corners = (box.x, box.y, box.x + box.width - 1, box.y + box.height - 1)
        canvas.rectangle(corners, outline=COLOUR, width=line)
    if labels is None and any(box.class_name for box in boxes):
        labels = [box.class_name or "" for box in boxes]
    if labels is not None:
        size = 7 * line
        font = _font(size)
        for box, label in zip(boxes, labels, strict=True):
            left = min(box.x, image.width - canvas.textbbox((0, 0), label, font)[2] - 1)
            place = (max(left, 0), max(box.y - size - 2 * line, 0))
            canvas.text(place, label, COLOUR, font, stroke_width=1, stroke_fill="black")
    return image


def save_copy(image: Image.Image, path: PathLike) -> None:
    """Write a PNG file, signed so that a later run may replace it."""
    signature = PngInfo()
    signature.add_text("Software", COPY_SIGNATURE)
    with replacing(path, PICTURE_COPY) as scratch:
        # The default compression takes several times as long.
        image.save(scratch, "PNG", pnginfo=signature, compress_level=1)


def _font(size: int) -> ImageFont.FreeTypeFont:
    """matplotlib's DejaVu Sans, which has many alphabets, without the cost of importing it."""
    package = find_spec("matplotlib")
    assert package and package.origin
    fonts = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(fonts / "DejaVuSans.ttf", size)
