"""`haarware evaluate`: recall against false detections."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from haarware.cli.options import Classes, Json, MaxSize, MinSize, Model, Threads
from haarware.cli.output import print_json, print_table, print_text, progress_display

if TYPE_CHECKING:
    from haarware.evaluation import Evaluation
    from haarware.scoring import Curve

FALSE_DETECTIONS = (0, 1, 5, 10, 20, 50, 100)


def evaluate(
    model: Model,
    truth: Annotated[Path, typer.Argument(help="Labels; of a data set, the validation split.")],
    plot: Annotated[
        Path | None, typer.Option(help="Draw the curve to this PNG, JPEG, SVG or PDF file.")
    ] = None,
    classes: Classes = None,
    min_size: MinSize = None,
    max_size: MaxSize = None,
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
            model,
            truth,
            classes=classes or (),
            min_size=min_size,
            max_size=max_size,
            threads=threads,
            progress=progress,
        )
    if plot:
        plotting.plot_curve(result.curve, plot, title=f"{Path(model).name} on {truth}")
    if json:
        print_json(_record(result))
    else:
        _print_summary(result)


def _record(result: "Evaluation") -> dict[str, object]:
    def figures(curve: "Curve") -> dict[str, object]:
        recall, false = curve.at_score(result.min_score)
        return {
            "labels": curve.labels,
            "recall_at": {count: curve.recall_at(count) for count in FALSE_DETECTIONS},
            "min_score_at": {count: curve.min_score_at(count) for count in FALSE_DETECTIONS},
            "max_recall": curve.at_score(0)[0],
            "default": {"min_score": result.min_score, "recall": recall, "false": false},
        }

    record = {
        "pictures": result.pictures,
        **figures(result.curve),
        "stumps_per_window": result.stumps_per_window,
        "network_windows_per_picture": result.network_windows_per_picture,
    }
    if result.by_class:
        record["classes"] = {name: figures(curve) for name, curve in result.by_class.items()}
    return record


def _print_summary(result: "Evaluation") -> None:
    curve = result.curve
    rows = [(n, f"{curve.recall_at(n):.1%}", curve.min_score_at(n)) for n in FALSE_DETECTIONS]
    print_table(["false detections", "recall", "--min-score"], rows)
    work = f"{result.stumps_per_window:.2f} stumps a window"
    if result.network_windows_per_picture is not None:
        work += f"; {result.network_windows_per_picture:.0f} network windows a picture"
    recall, false = curve.at_score(result.min_score)
    print_text(
        f"{curve.labels} objects in {result.pictures} pictures; {work}.\n"
        f"The default --min-score of {result.min_score} finds {recall:.1%} "
        f"with {false} false detections."
    )
    for name, part in result.by_class.items():
        recall, false = part.at_score(result.min_score)
        found = f"{recall:.1%} of {part.labels}" if part.labels else "no labels"
        print_text(f"  {name}: {found}, with {false} false")
