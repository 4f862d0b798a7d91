import numpy as np
import pytest
from PIL import Image

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.labels import Label
from haarware.runtime.progress import silent
from haarware.train.data.bags import Variety, draw_bags
from haarware.train.data.objects import Positives, cut_tile
from haarware.train.data.reading import Reader
from haarware.train.data.rendering import place, to_grey
from haarware.train.settings import Settings

WINDOW = Size(40, 16)


def test_a_tile_drawn_back_is_the_labelled_box():
    y, x = np.mgrid[:200, :300]
    pixels = (128 + 60 * np.sin(x / 9) + 60 * np.cos(y / 7)).astype(np.uint8)
    tile = cut_tile(pixels, Label(70, 50, 120, 48), WINDOW)
    still = {"zoom": np.ones((1, 2)), "turn": np.zeros(1), "offset": np.zeros((1, 2))}
    [drawn] = to_grey(place(tile[None], WINDOW, **still))
    expected = pixels[50:98, 70:190].reshape(16, 3, 40, 3).mean(axis=(1, 3))
    assert np.abs(drawn - expected).max() < 4


@pytest.mark.parametrize("stride", [1, 2])
def test_the_window_of_least_misfit_is_centred_on_the_object(stride):
    pixels = np.zeros((200, 300), np.uint8)
    pixels[68:80, 124:136] = 255
    tiles = cut_tile(pixels, Label(70, 50, 120, 48), WINDOW)[None].repeat(200, axis=0)
    bags = draw_bags(tiles, WINDOW, np.random.default_rng(0), Variety(True, stride=stride))
    best = bags.pixels.reshape(-1, 200, 16, 40)[bags.misfit.argmin(axis=0), np.arange(200)]
    spot = best.mean(axis=0) > best.mean(axis=0).max() / 2 + best.mean() / 2
    assert np.argwhere(spot).mean(axis=0) == pytest.approx([7.5, 19.5], abs=0.3)


def test_a_box_a_little_outside_is_padded_and_one_far_outside_is_named():
    pixels = np.full((50, 100), 90, np.uint8)
    assert (cut_tile(pixels, Label(-8, 30, 60, 24), WINDOW) == 90).all()
    with pytest.raises(InputError, match=r"a\.csv line 3: .* outside its 100x50 picture"):
        cut_tile(pixels, Label(80, 30, 60, 24, "a.csv line 3"), WINDOW)


@pytest.mark.parametrize(
    ("size", "window"), [((100, 40), (32, 13)), ((30, 60), (14, 28)), ((900, 9), (128, 8))]
)
def test_the_window_follows_the_shape_of_crops(tmp_path, size, window):
    Image.new("L", size).save(tmp_path / "crop.png")
    found = Positives.find([tmp_path], Settings())
    assert found.natural_window() == window
    with pytest.raises(InputError, match="at least 10 objects"):
        found.cut(Size(*window), [], Reader(1, silent))


def test_several_classes_need_a_network_or_a_choice(tmp_path):
    path = tmp_path / "pets.csv"
    path.write_text("image,x,y,width,height,class\na.png,0,0,9,9,Cat\nb.png,0,0,9,9,dog")
    with pytest.raises(InputError, match="choose with --class from: Cat, dog"):
        Positives.find([path], Settings(network=False))
    assert Positives.find([path], Settings()).classes == ("Cat", "dog")
    with pytest.raises(InputError, match="has no cow; its classes are: Cat, dog"):
        Positives.find([path], Settings(classes=("cow",)))
    [picture] = Positives.find([path], Settings(classes=("cat",))).labelled
    assert picture.path.name == "a.png"
