"""OpenCV's stock cascades of upright stumps, through the same generator."""

import pytest

from haarware.hdl.detector.generate import generate
from haarware.media.pictures import find_pictures, read_picture
from haarware.model.file import load_model
from haarware.reference import Scanner, shrink
from haarware.sim.detector import verify
from support.needs import DATA, needs_data
from support.photos import stock_cascade

MARGIN = 6


def frame_around_a_hit(cascade):
    width, height = cascade.window
    for path in find_pictures([DATA / "fddb-dev" / "images"]):
        picture = read_picture(path)
        for level, x, y, _ in Scanner(cascade).hits(picture).tolist():
            shrunk = picture
            for _ in range(level):
                shrunk = shrink(shrunk)
            frame = shrunk[max(y - MARGIN, 0) : y + height + MARGIN]
            return frame[:, max(x - MARGIN, 0) : x + width + MARGIN]
    pytest.fail("the cascade finds nothing")


@needs_data
@pytest.mark.parametrize(
    "name",
    [
        "eye",
        "frontalcatface",
        "frontalface_alt",
        "frontalface_alt_tree",
        "frontalface_default",
        "license_plate_rus_16stages",
        "profileface",
    ],
)
def test_stock_cascades_are_bit_exact(name, tmp_path):
    cascade = load_model(stock_cascade(name))
    frame = frame_around_a_hit(cascade)
    design = generate(cascade, frame.shape[::-1], tmp_path, unrolled=4, samples=[frame])
    result = verify(design, [frame, frame[::-1], frame], stalls=True)
    assert result.mismatches == []
    assert len(result.frames[0].hits) > 0
