"""Deep pixels, as cameras really store them, show the same scene as eight bits do."""

import cv2
import numpy as np
import pytest

from haarware import Detector, read_picture
from haarware.labels import Label
from haarware.media.pictures import as_colour, as_grey
from haarware.scoring import overlap
from support.photos import PORTRAIT, PORTRAIT_FACE

SCENE = read_picture(PORTRAIT)
NOISE = np.random.default_rng(0).integers(0, 4, SCENE.shape)
SENSORS = {"10 bits": (4, 0), "12 bits": (16, 0), "black level": (3, 2048), "thermal": (2, 29500)}
FLAWS = {
    "none": (np.s_[:0], 0),
    "hot pixel": (np.s_[7, 9], 65535),
    "hot pixels": (np.s_[::11, ::13], 65535),
    "hot column": (np.s_[:, 40], 60000),
    "hot spot": (np.s_[500:540, :40], 50000),
    "dead rows": (np.s_[520:], 0),
}


def deep(sensor):
    gain, offset = SENSORS[sensor]
    return (SCENE.astype(int) * gain + offset + NOISE % gain).astype(np.uint16)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("sensor", SENSORS)
def test_the_scene_keeps_its_shades(sensor, flaw):
    pixels, (place, level) = deep(sensor), FLAWS[flaw]
    pixels[place] = level
    sound = pixels == deep(sensor)
    grey = as_grey(pixels)
    assert np.corrcoef(grey[sound], SCENE[sound])[0, 1] > 0.999
    assert grey[sound].std() > 0.8 * SCENE[sound].std()


@pytest.mark.parametrize(
    ("suffix", "options"),
    [("png", []), ("ppm", []), ("tif", []), ("tif", [cv2.IMWRITE_TIFF_COMPRESSION, 1])],
)
@pytest.mark.parametrize("sensor", ["10 bits", "thermal"])
def test_deep_colour_files_keep_their_low_bits(tmp_path, sensor, suffix, options):
    rgb, path = np.dstack([deep(sensor), deep(sensor) + 9, deep(sensor) + 30]), f"a.{suffix}"
    cv2.imwrite(str(tmp_path / path), rgb[:, :, ::-1], options)
    assert np.array_equal(as_colour(tmp_path / path), as_colour(rgb))
    assert overlap(Detector().detect(tmp_path / path)[0], Label(*PORTRAIT_FACE)) > 0.5


def test_deep_opacity_is_not_stretched(tmp_path):
    rgba = np.dstack([deep("thermal")] * 3 + [np.full(SCENE.shape, 65535, np.uint16)])
    rgba[0, :, 3] = 0
    cv2.imwrite(str(tmp_path / "a.png"), rgba)
    grey = read_picture(tmp_path / "a.png")
    assert (grey[0] == 255).all()
    assert np.array_equal(grey[1:], as_grey(deep("thermal"))[1:])


def test_a_blank_scene_stays_blank_and_a_small_object_in_one_shows():
    pixels = np.tile(30000 + NOISE, (3, 3)).astype(np.uint16)
    assert np.ptp(as_grey(pixels)) <= 12
    small = SCENE[::16, ::16]
    pixels[100:138, 100:132] = 31000 + 4 * small.astype(np.uint16)
    assert np.corrcoef(as_grey(pixels)[100:138, 100:132].ravel(), small.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(("level", "grey"), [(301, 1), (32769, 128), (65533, 255)])
def test_a_picture_of_one_level_keeps_its_brightness(level, grey):
    assert (as_grey(np.full((20, 20), level, np.uint16)) == grey).all()
