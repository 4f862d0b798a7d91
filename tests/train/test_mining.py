from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from haarware.errors import InputError
from haarware.geometry import Size
from haarware.model.cascade import Stage
from haarware.runtime.progress import silent
from haarware.train.data import backgrounds as backgrounds_module
from haarware.train.data.backgrounds import find_backgrounds, load_backgrounds
from haarware.train.data.mining import View, look_at, mine, touches_object
from haarware.train.data.reading import Reader
from haarware.train.learners.stumps import assemble, with_floor
from haarware.train.learners.windows import blank_cascade
from haarware.train.settings import Settings
from support import oracle


def load(*sources):
    return load_backgrounds(find_backgrounds(sources, Settings()), Settings(), Reader(1, silent))


@pytest.fixture
def marked(tmp_path):
    """A grey picture with one labelled object, which alone has black and white in it."""
    pixels = np.full((60, 90), 128, np.uint8)
    pixels[10:30, 50:70] = np.random.default_rng(0).choice([0, 255], (20, 20))
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "a.csv").write_text("image,x,y,width,height\na.png,50,10,20,20")
    return tmp_path


def test_what_is_mined_is_a_hit_and_greed_prefers_high_scores(toy, trained):
    *first, last = (with_floor(stump, None) for stump in trained.cascade.stumps)
    stage = Stage(carry=False, stumps=(*first, with_floor(last, -300)))
    cascade = assemble(blank_cascade(Size(20, 20)), [stage])
    means = []
    for greed in (0, 0.05):
        rng = np.random.default_rng(0)
        haul = mine(cascade, load(toy.backgrounds), 50, rng, map, windows=1e6, greed=greed)
        scores = [oracle.judge(cascade, window) for window in haul.pixels]
        assert len(scores) == 50
        assert None not in scores
        means.append(np.mean(scores))
    assert means[1] > means[0]


def test_labelled_objects_follow_every_flip_turn_and_zoom(marked):
    [background] = load(marked / "a.csv")
    for seed in range(40):
        pixels, [(start, end)] = look_at(View(background, seed, repeat=seed % 2 == 1))
        (left, top), (right, bottom) = (np.rint(x.clip(0)).astype(int) for x in (start, end))
        marks = np.abs(pixels - 127.5) > 20
        assert marks[top:bottom, left:right].sum() >= 0.85 * marks.sum() - 30


@pytest.mark.parametrize(("source", "is_mined"), [("a.csv", False), ("a.png", True)])
def test_a_labelled_object_is_not_mined_as_background(marked, source, is_mined):
    rng = np.random.default_rng(0)
    haul = mine(
        blank_cascade(Size(20, 20)), load(marked / source), 100_000, rng, map, windows=50_000
    )
    object_share = (np.abs(haul.pixels - 127.5) > 10).mean(axis=(1, 2))
    assert (object_share.max() > 0.7) == is_mined


def test_pictures_past_the_cache_are_read_again_and_must_not_change(marked, monkeypatch):
    [cached] = load(marked / "a.png")
    monkeypatch.setattr(backgrounds_module, "MAX_CACHED_BYTES", 0)
    [background] = load(marked / "a.png")
    assert background.cached is None
    assert (background.pixels() == cached.pixels()).all()
    Image.new("L", (90, 60)).save(marked / "a.png")
    with pytest.raises(InputError, match="has changed"):
        background.pixels()


@pytest.mark.parametrize(("size", "pictures"), [(Size(640, 480), 600), (Size(4000, 3000), 50)])
def test_a_short_scan_reads_many_small_pictures_or_fewer_large_ones(marked, size, pictures):
    [background], views = load(marked / "a.png"), []

    def count_views(function, tasks):
        views.extend(view for task in tasks for view in task.views)
        return [function(tasks[0])]

    backgrounds, rng = [replace(background, size=size)] * 2000, np.random.default_rng(0)
    mine(blank_cascade(Size(20, 20)), backgrounds, 10, rng, count_views, windows=1e4)
    assert len(views) == pictures


def test_part_of_an_object_is_false_only_if_the_object_must_be_found_whole():
    thing = np.array([[(0, 0), (100, 100)]], float)
    part, near, apart = [(10, 10), (40, 40)], [(20, 10), (110, 100)], [(95, 0), (195, 100)]
    boxes = np.array([part, near, apart], float)
    assert touches_object(boxes, thing, [False]).tolist() == [True, True, False]
    assert touches_object(boxes, thing, [True]).tolist() == [False, True, False]
