"""`haarware train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from haarware.cli.options import Classes, Json, Threads
from haarware.cli.output import print_json, print_table, progress_display, say

MAX_NAMED = 20


def train(
    positives: Annotated[
        list[Path],
        typer.Option(help="Labels, a folder of crops, a .vec file or one picture. Repeats."),
    ],
    backgrounds: Annotated[
        list[Path],
        typer.Option(help="Pictures without the object, or labels that mark all of it. Repeats."),
    ],
    out: Annotated[Path, typer.Option(help="The model file. A report is written beside it.")],
    window: Annotated[
        str | None, typer.Option(help="WxH. [default: the objects' shape, at 400 pixels]")
    ] = None,
    classes: Classes = None,
    max_stumps: Annotated[int, typer.Option(help="The hardware budget.")] = 400,
    network: Annotated[
        bool, typer.Option(help="Learn a network too, and keep it if it wins.")
    ] = True,
    max_weights: Annotated[int, typer.Option(help="The network's hardware budget.")] = 32_000,
    boxes_from: Annotated[
        int | None,
        typer.Option(help="Which --positives, from 1, the network's boxes follow. [default: all]"),
    ] = None,
    colour: Annotated[
        bool, typer.Option("--colour", "--color", help="Learn a mix of colours to use for grey.")
    ] = False,
    stride: Annotated[
        int | None, typer.Option(help="Pixels between windows. [default: 2 with a network, else 1]")
    ] = None,
    border: Annotated[
        int | None,
        typer.Option(help="Pixels that a window may stick out. [default: 0 without a network]"),
    ] = None,
    effort: Annotated[float, typer.Option(help="Scales the examples and the search.")] = 1.0,
    mirror: Annotated[
        bool, typer.Option(help="Learn mirrored objects, and flip and turn backgrounds.")
    ] = True,
    recipe: Annotated[
        Literal["compact", "paper"], typer.Option(help="How stages are built.")
    ] = "compact",
    booster: Annotated[
        Literal["tcacu", "adaboost"], typer.Option(help="tcacu refits earlier votes.")
    ] = "tcacu",
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    threads: Threads = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler to mine on.")] = None,
    as_json: Json = False,
) -> None:
    """Train a detector from labelled pictures. A stopped run goes on when started again."""
    from haarware.geometry import Size
    from haarware.train.saving import report_path, train_to_file
    from haarware.train.settings import Settings

    settings = Settings(
        window=None if window is None else Size.parse(window),
        max_stumps=max_stumps,
        recipe=recipe,
        booster=booster,
        effort=effort,
        mirror=mirror,
        classes=tuple(classes or ()),
        network=network,
        max_weights=max_weights,
        boxes_from=boxes_from,
        colour=colour,
        stride=stride,
        border=border,
        seed=seed,
    )
    with progress_display() as progress:
        result = train_to_file(
            positives,
            backgrounds,
            out,
            settings,
            threads=threads,
            scheduler=scheduler,
            progress=progress,
        )
    cascade, validation, report = result.cascade, result.validation, report_path(out)

    for message in result.skipped[:MAX_NAMED]:
        say(message)
    if result.skipped:
        say(f"Unreadable pictures skipped: {len(result.skipped)}")
    false_boxes = validation.false_boxes_a_frame(cascade.min_score)
    weights = cascade.network.weight_count if cascade.network else 0
    if as_json:
        print_json(
            {
                "model": str(out),
                "report": str(report),
                "window": cascade.window,
                "stumps": len(cascade.stumps),
                "stages": len(cascade.stages),
                "ending": result.ending,
                "weights": weights,
                "classes": cascade.classes,
                "choice": result.choice,
                "recall": validation.recall(cascade.min_score),
                "plain_recall": validation.plain_recall(cascade.min_score),
                "false_boxes_per_frame": false_boxes if validation.measured else None,
                "cost": {**result.cost._asdict(), "estimated_fps": result.cost.fps},
                "advice": result.advice,
                "skipped": result.skipped,
                "steps": [row._asdict() for row in result.rows],
            }
        )
        return
    from haarware.train.report import HEADER, stage_table, summary

    print_table(HEADER, stage_table(result))
    size = f"{len(cascade.stumps)} stumps, " + f"{weights} weights, " * bool(weights)
    print(*summary(result), f"Wrote {out} ({size}window {cascade.window}) and {report}", sep="\n")
