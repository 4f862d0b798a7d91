"""The training report: one picture that shows what was learnt and where it fails."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from haarware.runtime.outputs import REPORT_SIGNATURE
from haarware.train.data.rendering import TILE_ZOOM
from haarware.train.training import Training
from haarware.train.validation import Mistake

HEADER = ("Stages", "Stumps", "Weights", "Recall", "False alarms a window", "Seconds")
COLUMNS = 6
FEATURES = 12
_ROW = 1.25  # A cell is one unit square, with room above for its label.


def stage_table(training: Training) -> list[tuple[str, ...]]:
    """A row under `HEADER` for each step."""
    return [
        (*map(str, (stages, stumps, weights)), f"{recall:.1%}", f"{false:.1e}", f"{seconds:.1f}")
        for stages, stumps, recall, false, seconds, weights in training.rows
    ]


def summary(training: Training) -> list[str]:
    """Sentences on how good the model is, what it costs, and what would improve it."""
    validation, min_score = training.validation, training.cascade.min_score
    false_boxes = f"{validation.false_boxes_a_frame(min_score):.2f} false boxes a 640x480 frame"
    measured = false_boxes if validation.measured else "false boxes not measured"
    plain, hard = validation.plain_recall(min_score), validation.recall(min_score)
    facts = (
        f"Stopped because {training.ending}",
        training.choice,
        f"Held-back objects: {plain:.1%} found, and {hard:.1%} when degraded; {measured}",
        str(training.cost),
    )
    return [f"{fact}." for fact in facts if fact] + training.advice


def report_png(training: Training) -> bytes:
    figure = Figure(figsize=(15, 15))
    lines = [textwrap.fill(sentence, 165) for sentence in summary(training)]
    figure.text(0.03, 0.99, "\n".join(lines), fontsize=11, va="top", parse_math=False)
    left = {"left": 0.06, "right": 0.39, "bottom": 0.04, "top": 0.83, "hspace": 0.08}
    table, curve = figure.subplots(2, gridspec_kw=left)
    _draw_table(table, training)
    _draw_curve(curve, training)
    features, misses, false_hits = figure.subplots(
        3, gridspec_kw=left | {"left": 0.41, "right": 0.99}
    )
    _draw_features(features, training)
    _draw_mistakes(misses, "Worst misses (held back)", training.validation.misses)
    _draw_mistakes(false_hits, "Worst false hits (held back)", training.validation.false_hits)
    content = io.BytesIO()
    signed, quick = {"Software": REPORT_SIGNATURE}, {"compress_level": 1}
    figure.savefig(content, format="png", dpi=90, metadata=signed, pil_kwargs=quick)
    return content.getvalue()


def _draw_table(axes: Axes, training: Training) -> None:
    axes.set_axis_off()
    table = axes.table(stage_table(training)[-40:], colLabels=HEADER, bbox=axes.viewLim)
    table.auto_set_column_width(range(len(HEADER)))


def _draw_curve(axes: Axes, training: Training) -> None:
    validation, min_score = training.validation, training.cascade.min_score
    rates = np.geomspace(0.01, 10, 100)
    axes.semilogx(rates, [validation.recall(validation.least_score(rate)) for rate in rates])
    default = max(validation.false_boxes_a_frame(min_score), rates[0]), validation.recall(min_score)
    axes.plot(*default, "o", label=f"default least score, {min_score}")
    axes.set(xlabel="False boxes a 640x480 frame", ylabel="Recall on the hard validation set")
    if not validation.measured:
        axes.set_title("Too little background: the false boxes here mean nothing", color="red")
    axes.grid()
    axes.legend(loc="lower right")


def _draw_features(axes: Axes, training: Training) -> None:
    _prepare_grid(axes, "First stumps: objects are brighter in red than in blue")
    window, tile = np.array(training.cascade.window), training.mean_tile
    start = (np.array(tile.shape[::-1]) - window * TILE_ZOOM) / 2
    (left, top), (right, bottom) = np.rint([start, start + window * TILE_ZOOM]).astype(int)
    for number, stump in enumerate(training.cascade.stumps[:FEATURES]):
        corner, size = _draw_cell(axes, number, tile[top:bottom, left:right])
        for *box, weight in stump.rects:
            (x, y), (across, down) = np.reshape(box, (2, 2)) * size / window
            colour = "red" if weight * (stump.votes[1] - stump.votes[0]) > 0 else "blue"
            place = corner[0] + x, corner[1] + y
            axes.add_artist(Rectangle(place, across, down, color=colour, alpha=0.35))


def _draw_mistakes(axes: Axes, title: str, mistakes: Sequence[Mistake]) -> None:
    _prepare_grid(axes, title)
    for number, mistake in enumerate(mistakes):
        (x, y), (width, _) = _draw_cell(axes, number, mistake.pixels, Normalize(0, 255))
        name = mistake.name[-22:].encode("ascii", "replace").decode()  # The font has few glyphs.
        label = f"{name}\nscore {mistake.score}"
        axes.text(x + width / 2, y - 0.03, label, fontsize=8, ha="center", parse_math=False)


def _prepare_grid(axes: Axes, title: str) -> None:
    """One axes holds all of a panel's cells: an axes for each took longer than a short run."""
    axes.set(xlim=(0, COLUMNS), ylim=(FEATURES // COLUMNS * _ROW, 0), autoscale_on=False)
    axes.set_title(title, y=1)
    axes.set_axis_off()


def _draw_cell(
    axes: Axes, number: int, pixels: NDArray[Any], norm: Normalize | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Draw a picture in the grid; return its top left corner and its size."""
    row, column = divmod(number, COLUMNS)
    size = 0.94 * np.array(pixels.shape[::-1]) / max(pixels.shape)
    x, y = corner = np.array([column + 0.5, (row + 1) * _ROW - 0.5]) - size / 2
    axes.imshow(pixels, "gray", norm, extent=(x, x + size[0], y + size[1], y))
    return corner, size
