"""`haarware evaluate`: recall against false detections."""

from pathlib import Path
from typing import Annotated

import typer

from haarware.cli.options import Classes, Json, Model, Threads
from haarware.cli.output import print_json, print_table, progress_display

FALSE_DETECTIONS = (0, 1, 5, 10, 20, 50, 100)


def evaluate(
    model: Model,
    truth: Annotated[Path, typer.Argument(help="Labels, in any format that train reads.")],
    plot: Annotated[
        Path | None, typer.Option(help="Draw the curve to this PNG, JPEG, SVG or PDF file.")
    ] = None,
    classes: Classes = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Measure a model on labelled pictures."""
    from haarware import evaluation
    from haarware.results import plotting

    if plot:
        plotting.check_plot_path(plot)
    with progress_display() as progress:
        result = evaluation.evaluate(
            model, truth, classes=classes or (), threads=threads, progress=progress
        )
    curve = result.curve
    if plot:
        plotting.plot_curve(curve, plot, title=f"{Path(model).name} on {truth}")
    recall, false = curve.at_score(result.min_score)
    if json:
        print_json(
            {
                "pictures": result.pictures,
                "labels": curve.labels,
                "recall_at": {count: curve.recall_at(count) for count in FALSE_DETECTIONS},
                "min_score_at": {count: curve.min_score_at(count) for count in FALSE_DETECTIONS},
                "max_recall": curve.at_score(0)[0],
                "default": {"min_score": result.min_score, "recall": recall, "false": false},
                "stumps_per_window": result.stumps_per_window,
            }
        )
        return
    rows = [(n, f"{curve.recall_at(n):.1%}", curve.min_score_at(n)) for n in FALSE_DETECTIONS]
    print_table(["false detections", "recall", "--min-score"], rows)
    print(
        f"{curve.labels} objects in {result.pictures} pictures; "
        f"{result.stumps_per_window:.2f} stumps a window.\n"
        f"The default --min-score of {result.min_score} finds {recall:.1%} "
        f"with {false} false detections."
    )
