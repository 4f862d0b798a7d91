"""`haarware detect`: boxes from pictures, folders, videos or a camera."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from haarware.cli.options import Json, MaxSize, MinSize, Model, Port, Threads
from haarware.cli.output import print_json, print_text, progress_display, say
from haarware.errors import InputError

if TYPE_CHECKING:
    from haarware.batch import Result


def detect(
    model: Model,
    images: Annotated[
        list[str] | None, typer.Argument(help="Pictures, videos, or folders of them.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(help="Read this camera, such as 0, until Ctrl-C.")
    ] = None,
    min_score: Annotated[
        int | None,
        typer.Option(min=0, help="Drop boxes that score less; 0 keeps all. [default: the model's]"),
    ] = None,
    min_size: MinSize = None,
    max_size: MaxSize = None,
    max_frames: Annotated[
        int | None, typer.Option(min=1, max=2**31, help="Stop each video after this many frames.")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Print the hits, as the circuit emits them.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(help="Folder for copies with the boxes drawn.")
    ] = None,
    crops: Annotated[Path | None, typer.Option(help="Folder for the objects, cut out.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the boxes to this CSV file.")] = None,
    port: Port = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Find objects in pictures, videos or a camera."""
    if bool(images) == (camera is not None):
        raise InputError("give either pictures, videos or folders, or else --camera")

    from haarware.batch import Batch
    from haarware.detector import Detector
    from haarware.results.table import writing_csv

    limits = {"min_score": min_score, "min_size": min_size, "max_size": max_size}
    failed = read_any = False
    with ExitStack() as stack:
        if port is None:
            detector = Detector(model, **limits, threads=threads)
        else:
            from haarware.firmware.detector import BoardDetector

            detector = board = stack.enter_context(BoardDetector(model, port, **limits))
            if raw and board.link.identity.sends_boxes:
                raise InputError(f"the board on {port} sends boxes, so it has no --raw hits")
            say(f"The board takes {board.link.identity.frame}; larger pictures are scaled down")
        classes = detector.cascade.classes
        add_to_csv = stack.enter_context(writing_csv(csv, bool(classes))) if csv else None
        batch = Batch(detector, draw, crops, max_frames, stack.enter_context(progress_display()))
        results = (
            batch.files(images or [])
            if camera is None
            else batch.camera(camera, stack.enter_context(_stop_on_interrupt()))
        )
        for result in results:
            if isinstance(result, InputError):
                say(f"haarware: {result}")
                failed = True
                continue
            if json:
                print_json(_record(result, raw, classes))
            else:
                _print_rows(result, raw, classes, header=not read_any)
            if add_to_csv:
                add_to_csv(result)
            read_any = True
        if not read_any:
            raise typer.Exit(2)  # From within the block, so that an earlier CSV file stays.
    if failed:
        raise typer.Exit(2)


@contextmanager
def _stop_on_interrupt() -> Iterator[Event]:
    """Ctrl-C is how a recording ends, so it must not abandon the files being written."""
    stop = Event()

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)


def _columns(raw: bool, classes: Sequence[str]) -> tuple[str, ...]:
    from haarware.geometry import Hit
    from haarware.grouping import Box

    numbers = Hit._fields[:4] if raw else Box._fields
    return (*numbers, "class") if classes else numbers


def _rows(result: "Result", raw: bool, classes: Sequence[str]) -> list[Sequence[object]]:
    if raw:
        return [(*hit[:4], classes[hit[4]]) if classes else hit for hit in result.hits.tolist()]
    return [(*box, box.class_name) if classes else box for box in result.boxes]


def _record(result: "Result", raw: bool, classes: Sequence[str]) -> dict[str, object]:
    def objects(hits: bool) -> list[dict[str, object]]:
        columns = _columns(hits, classes)
        return [dict(zip(columns, row, strict=True)) for row in _rows(result, hits, classes)]

    record: dict[str, object] = {"image": result.image}
    if result.frame is not None:
        record |= {"frame": result.frame, "time": round(result.time or 0, 6)}
    record["boxes"] = objects(hits=False)
    if raw:
        record["hits"] = objects(hits=True)
    return record


def _print_rows(result: "Result", raw: bool, classes: Sequence[str], header: bool) -> None:
    """Columns have a fixed width, so that rows can appear as they are found."""
    columns = _columns(raw, classes)
    name = result.image
    if result.frame is not None:
        name += f" frame {result.frame}"
    class_width = max(map(len, ("class", *classes)))
    layout = (
        "".join(f"  {{:<{class_width}}}" if x == "class" else "{:>7}" for x in columns) + "  {}"
    )
    rows = _rows(result, raw, classes) or ["-" * len(columns)]
    if header:
        print_text(layout.format(*columns, "image"))
    print_text("\n".join(layout.format(*row, name) for row in rows))
