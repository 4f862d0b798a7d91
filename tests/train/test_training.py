import os
import shutil
import signal
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from haarware import Detector, evaluate
from haarware.errors import InputError
from haarware.labels import read_labels
from haarware.train.recipes import compact
from haarware.train.settings import Settings
from haarware.train.training import train
from support.toy_objects import clutter, draw_object

QUICK = Settings(max_stumps=4, effort=0.02, network=False)


def stop_at(word):
    def progress(task, done=0, total=None):
        if task.startswith(word):
            raise KeyboardInterrupt

    return progress


def test_a_hundred_positives_give_a_detector_that_suits_the_circuit(toy, trained):
    cascade = trained.cascade
    recall, false_boxes = evaluate(cascade, toy.truth).curve.at_score(cascade.min_score)
    assert recall >= 0.9
    assert false_boxes <= 2
    assert cascade.window == (20, 20)
    assert len(cascade.stumps) == 12
    assert cascade.max_contrast < 2**11
    for stump in cascade.stumps:
        assert stump.floor is not None
        assert abs(stump.votes[1] - stump.votes[0]) < 2**8
        assert len(f"{abs(stump.threshold):b}".strip("0")) <= 3
    assert "--seed 3" in cascade.notes["command"]


def test_the_thread_count_does_not_change_the_model_but_the_seed_does(toy, trained):
    assert (
        train(toy.labels, toy.backgrounds, trained.settings, threads=3).cascade == trained.cascade
    )
    other = train(toy.labels, toy.backgrounds, replace(trained.settings, seed=4), threads=1)
    assert other.cascade.stages != trained.cascade.stages


def test_a_stopped_run_goes_on_to_the_same_model(toy, trained, tmp_path):
    arguments, checkpoint = (toy.labels, toy.backgrounds, trained.settings), tmp_path / "state"
    with pytest.raises(KeyboardInterrupt):
        train(*arguments, checkpoint=checkpoint, progress=stop_at("Stage 3: boosting"))
    resumed = train(*arguments, checkpoint=checkpoint, threads=1, progress=stop_at("Stage 2"))
    assert resumed.cascade == trained.cascade


@pytest.mark.parametrize("leftover", ["settings", "pictures", "damage"])
def test_leftovers_of_another_run_do_not_mix_in(toy, trained, tmp_path, leftover):
    checkpoint = tmp_path / "state"
    checkpoint.write_text(f'{{"fingerprint":"{0:064}","hist')
    if leftover != "damage":
        labels = toy.truth if leftover == "pictures" else toy.labels
        settings = replace(trained.settings, mirror=leftover != "settings")
        with pytest.raises(KeyboardInterrupt):
            train(
                labels,
                toy.backgrounds,
                settings,
                checkpoint=checkpoint,
                progress=stop_at("Stage 2"),
            )
    result = train(toy.labels, toy.backgrounds, trained.settings, checkpoint=checkpoint)
    assert result.cascade == trained.cascade


def test_a_cluster_gives_the_same_model_though_a_worker_dies(toy, trained):
    from distributed import LocalCluster, SchedulerPlugin

    events = []

    class KillMidway(SchedulerPlugin):
        def transition(self, key, start, finish, *args, **kwargs):
            events.append(finish)
            if finish == "processing" and events.count(finish) == 20:
                os.kill(cluster.workers[0].pid, signal.SIGKILL)

        def remove_worker(self, *args, **kwargs):
            events.append("died")

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        cluster.scheduler.add_plugin(KillMidway())
        address = cluster.scheduler_address
        result = train(toy.labels, toy.backgrounds, trained.settings, scheduler=address)
        assert "memory" in events[events.index("died") :]
    assert result.cascade == trained.cascade


def test_a_cluster_without_workers_says_so_and_a_lost_one_is_an_error(toy, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("haarware.train.data.cluster.CONNECT_SECONDS", 3)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options) as cluster:

        def stop_the_scheduler(task, done=0, total=None):
            if task.startswith("Waiting for a worker"):
                cluster.close()

        address = cluster.scheduler_address
        with pytest.raises(InputError, match="mining on the cluster"):
            train(
                toy.labels, toy.backgrounds, QUICK, scheduler=address, progress=stop_the_scheduler
            )


@pytest.mark.parametrize(("booster", "refits"), [("tcacu", True), ("adaboost", False)])
def test_only_tcacu_refits_the_votes_of_earlier_stages(toy, monkeypatch, booster, refits):
    monkeypatch.setattr(compact, "FROZEN", 1)
    # Clutter stands for the object here: the ring is so easy that its votes stay at their limit.
    short, long = (
        train(
            toy.backgrounds, toy.labels, replace(QUICK, booster=booster, max_stumps=count)
        ).cascade.stumps[:4]
        for count in (4, 8)
    )
    assert [stump.rects for stump in short] == [stump.rects for stump in long]
    assert short[0].votes == long[0].votes
    assert ([stump.votes for stump in short] != [stump.votes for stump in long]) == refits


@pytest.mark.parametrize("booster", ["adaboost", "tcacu"])
def test_the_paper_recipe_meets_its_rates_at_every_stage(toy, booster):
    settings = replace(QUICK, recipe="paper", booster=booster, max_stumps=200)
    result = train(toy.labels, toy.backgrounds, settings)
    for number, row in enumerate(result.rows, 1):
        assert row.false_alarm < 0.4**number
        assert row.recall > 0.999**number
    assert len(result.rows) > 1
    for stage in result.cascade.stages:
        assert not stage.carry
        assert all(stump.floor is None for stump in stage.stumps[:-1])
    assert evaluate(result.cascade, toy.truth).recall_at(5) >= 0.8


def test_one_tiny_background_ends_soon_and_says_why(toy, tmp_path):
    clutter(np.random.default_rng(1), (26, 24)).save(tmp_path / "tiny.png")
    result = train(toy.labels, tmp_path, replace(QUICK, max_stumps=400))
    assert "backgrounds gave only" in result.ending
    assert len(result.cascade.stumps) < 50


@pytest.mark.parametrize(("size", "cause"), [(19, "smaller than the 20x20"), (99, "only 0 more")])
def test_useless_backgrounds_are_refused(toy, tmp_path, size, cause):
    Image.new("L", (size, size), 128).save(tmp_path / "flat.png")
    with pytest.raises(InputError, match=cause):
        train(toy.labels, tmp_path, QUICK)


@pytest.mark.usefixtures("trained")  # Compiling is slow while memory is traced.
def test_a_large_window_trains_in_bounded_memory_on_unlabelled_parts_of_the_positives(toy):
    tracemalloc.start()
    try:
        cascade = train(toy.labels, toy.labels, replace(QUICK, window=(80, 40)), threads=1).cascade
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (cascade.window, len(cascade.stumps)) == ((80, 40), 4)
    assert peak < 100 << 20  # Every feature's value on every example would take gigabytes.


def test_one_picture_is_enough(toy, tmp_path):
    logo = Image.new("LA", (90, 90))
    draw_object(logo, 0, 0, 90, (30, 255), (220, 255))
    logo.save(tmp_path / "logo.png")
    result = train(tmp_path / "logo.png", toy.backgrounds, replace(QUICK, max_stumps=12))
    assert evaluate(result.cascade, toy.truth).recall_at(2) >= 0.9


def test_without_mirroring_a_mirror_image_is_not_the_object(toy, tmp_path):
    logo = Image.new("L", (40, 40), 230)
    logo.paste(20, (4, 4, 14, 36))
    logo.paste(20, (4, 28, 36, 36))
    logo.save(tmp_path / "logo.png")
    scene = Image.new("L", (80, 80), 128)
    scene.paste(logo, (20, 20))
    for mirror in (True, False):
        settings = replace(QUICK, max_stumps=8, mirror=mirror)
        detector = Detector(train(tmp_path / "logo.png", toy.backgrounds, settings).cascade)
        assert detector.detect(scene)
        assert bool(detector.detect(np.asarray(scene)[:, ::-1])) == mirror


def test_an_unreadable_picture_is_named_and_many_are_an_error(toy, tmp_path):
    labels = shutil.copytree(toy.labels.parent, tmp_path / "copy") / "labels.csv"
    paths = [picture.path for picture in read_labels(labels)]
    paths[7].write_text("<html>")
    [message] = train(labels, toy.backgrounds, QUICK).skipped
    assert "scene 7.png" in message
    for path in paths[20:40]:
        path.unlink()
    with pytest.raises(InputError, match=r"unreadable; the first: .*scene 7\.png"):
        train(labels, toy.backgrounds, QUICK)
