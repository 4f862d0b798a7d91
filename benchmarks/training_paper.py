"""Sochman and Matas's Table 1 and Figures 1 and 2 on our data, and what else shortens a cascade."""

import argparse
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path

import numpy as np
from detection_peers import DATA
from matplotlib.figure import Figure

from haarware import load_model, read_picture
from haarware.cli.output import print_table
from haarware.labels import read_labels
from haarware.model.cascade import Stage
from haarware.reference import Scanner, shrink
from haarware.runtime.parallel import map_in_order
from haarware.runtime.progress import silent
from haarware.train.data.mining import mine
from haarware.train.learners.boosting import Ensemble, boost
from haarware.train.learners.floors import prune
from haarware.train.learners.search import StumpSearch
from haarware.train.learners.stumps import with_floor
from haarware.train.learners.windows import Split, Windows, blank_cascade
from haarware.train.recipes.job import load_job
from haarware.train.recipes.paper import CORRECTION, PaperRecipe, perturbed
from haarware.train.recipes.sampling import Sample, mix
from haarware.train.settings import Settings
from haarware.train.training import grow

# By stage: its length, the windows that enter it, and the false negatives and positives after it.
PUBLISHED = {
    "AdaBoost": [
        (6, 12431151, 0, 3930473), (10, 4009205, 0, 1598933), (14, 1643072, 0, 795262),
        (15, 823246, 2, 415751), (17, 435483, 4, 189902), (22, 201982, 11, 92226),
        (23, 100887, 17, 46499), (25, 52867, 26, 22966), (31, 27504, 35, 11262),
        (40, 14818, 53, 5070), (47, 7568, 59, 2193), (55, 4194, 73, 905), (49, 2602, 84, 426),
    ],
    "TCAcu": [
        (6, 12431151, 0, 3682307), (9, 3757632, 0, 1054019), (11, 1083123, 1, 492881),
        (10, 512004, 5, 173341), (22, 183962, 16, 44287), (33, 49814, 39, 6488),
        (36, 9052, 83, 1584), (55, 3173, 143, 183),
    ],
}  # fmt: skip
# At the paper's 99.9% a stage, our faces spend the budget in four stages.
ABLATION_D = 0.99


class Profile:
    """A cascade on the test set. Entry `n` of each array describes it cut off after `n` stumps."""

    def __init__(self, cascade, pictures):
        self.ends = list(accumulate(len(stage.stumps) for stage in cascade.stages))
        # One more stump tells a hit from a window that the last stump rejected.
        [extra] = blank_cascade(cascade.window).stages
        scanner = Scanner(cascade.model_copy(update={"stages": (*cascade.stages, extra)}))
        depths = sum(map_in_order(partial(count_depths, scanner), pictures))
        self.windows = depths[0].sum()
        self.passing, self.false, found = depths[:, :0:-1].cumsum(axis=1)[:, ::-1]
        self.missed = depths[2].sum() - found
        self.evaluations = np.concatenate([[0], self.passing.cumsum()[:-1]])

    def table(self):
        starts = [0, *self.ends]
        return [
            (end - start, self.passing[start], self.missed[end], self.false[end])
            for start, end in zip(starts, self.ends, strict=False)
        ]

    def at_rate(self, rate):
        """Stumps, stumps a window and misses at a false-positive rate, between stages' ends."""
        logarithms = -np.log(np.maximum(self.false[self.ends], 1) / self.windows)
        columns = (self.ends, self.evaluations[self.ends] / self.windows, self.missed[self.ends])
        return [np.interp(-np.log(rate), logarithms, column, right=np.nan) for column in columns]


def count_depths(scanner, labelled):
    """Histograms of depth: of all windows, of those on no face, and of each face's deepest."""
    picture, labels = labelled
    (width, height), bins = scanner.cascade.window, len(scanner.cascade.stumps) + 1
    counts, deepest, scale = np.zeros((3, bins), int), np.zeros(len(labels), int), 1.0
    while (depths := scanner.depths(picture)).size:
        on_face = np.zeros(depths.shape, bool)
        tops, lefts = (np.arange(side) for side in depths.shape)
        for number, label in enumerate(labels):
            x, y, across, down = np.array(label[:4]) / scale
            if 0.5 <= across * down / (width * height) <= 2:
                columns = (np.minimum(lefts + width, x + across) - np.maximum(lefts, x)).clip(0)
                rows = (np.minimum(tops + height, y + down) - np.maximum(tops, y)).clip(0)
                near = np.ix_(rows > 0, columns > 0)
                right = 3 * rows[near[0]] * columns[near[1]] >= width * height + across * down
                deepest[number] = depths[near][right].max(initial=deepest[number])
                on_face[near] |= right
        everything = np.bincount(depths.ravel(), minlength=bins)
        counts[:2] += everything, everything - np.bincount(depths[on_face], minlength=bins)
        picture, scale = shrink(picture), scale * 1.25
    counts[2] = np.bincount(deepest, minlength=bins)
    return counts


def with_every_floor(job, cascade):
    """Add a floor after every stump of a carried score, losing no validation face."""
    faces = perturbed(job, job.held_back, 10_000, job.rng(0, 1))
    windows = Windows(faces[Windows(faces).run(cascade)[1]])
    outputs = windows.outputs([Split.of(stump) for stump in cascade.stumps])[:, None]
    votes = np.array([stump.votes for stump in cascade.stumps], np.int32)
    floors = iter(prune(outputs, windows.flat[None], votes, give_up=0, losses=0.0 * votes[:, 0])[0])
    stages = []
    for stage in cascade.stages:
        stumps = [with_floor(stump, next(floors)) for stump in stage.stumps]
        stages.append(Stage(carry=True, stumps=(*stumps[:-1], stage.stumps[-1])))
    return cascade.model_copy(update={"stages": tuple(stages)})


def errors_after_ten_rounds(job, correction):
    rng = job.rng(0)
    faces = perturbed(job, job.training, 3175, rng)
    blank = blank_cascade(job.window)
    others = mine(blank, job.training.backgrounds, 5000, rng, job.mapper, windows=1e4).pixels
    windows, labels, _ = mix(Sample(faces, np.ones(3175)), Sample(others, np.ones(5000)), rng)
    search = StumpSearch(windows, labels, rng, free=False, effort=1, threads=None)
    ensemble = Ensemble(labels)
    list(islice(boost(ensemble, partial(search.find, position=0), correction), 10))
    return ensemble.errors()


def draw(job, profiles, path):
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    first, second = figure.subplots(1, 2)
    for name, correction, mark in (("AdaBoost", None, "C0o"), ("TCAcu", CORRECTION, "C1x")):
        errors = errors_after_ten_rounds(job, correction)
        print(f"Figure 1, {name}: errors {errors.min():.4f} to {errors.max():.4f}")
        first.plot(range(1, 11), errors, mark, label=name)
        for profile in profiles[name]:
            work = profile.evaluations[profile.ends] / profile.windows
            [line] = second.plot(profile.ends, work, mark + "-")
        line.set_label(f"{name}, ours")
        lengths, entering, *_ = np.array(PUBLISHED[name]).T
        work = (lengths * entering).cumsum() / entering[0]
        second.plot(lengths.cumsum(), work, mark + ":", label=f"{name}, published")
    first.set(title="Figure 1", xlabel="Weak classifier", ylabel="Weighted error after round 10")
    second.set(title="Figure 2", xlabel="Weak classifiers", ylabel="Evaluations a window")
    first.legend()
    second.legend()
    figure.savefig(path)


def print_table_1(name, profiles):
    print(f"\nTable 1, {name}: the mean of the seeds that reach each stage (published)")
    tables, rows = [profile.table() for profile in profiles], []
    for stage in range(max(len(PUBLISHED[name]), *map(len, tables))):
        ours = [table[stage] for table in tables if stage < len(table)]
        means = [f"{mean:,.0f}" for mean in np.mean(ours, axis=0)] if ours else ["-"] * 4
        theirs = [f"{n:,}" for row in PUBLISHED[name][stage : stage + 1] for n in row] or ["-"] * 4
        rows.append([stage + 1, *(f"{a} ({b})" for a, b in zip(means, theirs, strict=True))])
    print_table(["Stage", "Length", "Evaluations", "Misses", "False positives"], rows)


def compare(title, profiles, rates):
    for rate in rates:
        print(f"\n{title}, to pass {rate:g} of windows: mean (least to most)")
        rows = []
        for name, runs in profiles.items():
            columns = np.array([profile.at_rate(rate) for profile in runs]).T
            rows.append([name, *(f"{c.mean():.1f} ({c.min():.1f}-{c.max():.1f})" for c in columns)])
        print_table(["", "Stumps", "Stumps a window", "Misses"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-stumps", type=int, default=600)
    parser.add_argument("--plot", type=Path, default=Path("training_paper.png"))
    options = parser.parse_args()
    settings = Settings(recipe="paper", max_stumps=options.max_stumps, effort=0.25)
    sources = [DATA / "faces" / "faces.csv"], [DATA / "backgrounds"]
    job = load_job(*sources, settings, map_in_order, None, silent)
    truth = read_labels(DATA / "mit-cmu" / "truth.csv")
    pictures = [(read_picture(picture.path), picture.labels) for picture in truth]

    def cascades(booster, **recipe):
        for seed in range(options.seeds):
            seeded = replace(job, settings=replace(settings, seed=seed, booster=booster))
            history, ending = grow(PaperRecipe(seeded, **recipe))
            print(f"{booster} {recipe}, seed {seed}: {ending}", flush=True)
            yield history[-1].cascade

    def profiles(cascades):
        return [Profile(cascade, pictures) for cascade in cascades]

    paper = {name: profiles(cascades(name.lower())) for name in PUBLISHED}
    for name, runs in paper.items():
        print_table_1(name, runs)
    compare("The paper's settings", paper, (0.1,))
    draw(job, paper, options.plot)

    relaxed = {"d": ABLATION_D, "f_final": 3e-4}
    ablation = {name: profiles(cascades(name.lower(), **relaxed)) for name in PUBLISHED}
    carried = list(cascades("tcacu", carry=True, **relaxed))
    ablation["TCAcu, carried score"] = profiles(carried)
    ablation["The same, a floor a stump"] = profiles(with_every_floor(job, c) for c in carried)
    ablation["The shipped model"] = profiles([load_model("face-cascade")])
    compare(f"d = {ABLATION_D}", ablation, (1e-2, 1e-3))


if __name__ == "__main__":
    main()
