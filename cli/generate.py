"""`haarware generate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from haarware.cli.options import Device, Json, MaxSize, MinSize
from haarware.cli.output import print_json, print_table, progress_display, say
from haarware.errors import InputError

if TYPE_CHECKING:
    from haarware.hdl.output.design import Report


def generate(
    model: Annotated[
        str, typer.Argument(help="A model file, an OpenCV XML file, a shipped model or a gallery.")
    ],
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="A detector's frame size, such as 640x480.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write.")] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only estimate; write nothing.")
    ] = False,
    fps: Annotated[
        float | None, typer.Option(help="Choose the options for this frame rate.")
    ] = None,
    device: Device = None,
    clock: Annotated[
        float | None, typer.Option(metavar="MHZ", help="The clock to plan for.")
    ] = None,
    sample: Annotated[
        list[Path] | None, typer.Option(help="A typical picture, or a folder of them, to plan for.")
    ] = None,
    unrolled: Annotated[
        str | None, typer.Option(metavar="N|all", help="Stumps that get their own logic.")
    ] = None,
    engines: Annotated[int | None, typer.Option(help="Engines for the remaining stumps.")] = None,
    lanes: Annotated[int | None, typer.Option(help="Windows judged in each cycle.")] = None,
    pixels_per_clock: Annotated[int | None, typer.Option(help="Pixels in an input beat.")] = None,
    min_size: MinSize = None,
    max_size: MaxSize = None,
    name: Annotated[str | None, typer.Option(help="The top module's name.")] = None,
    camera_clock: Annotated[
        float | None, typer.Option(metavar="MHZ", help="Add an input buffer for this pixel clock.")
    ] = None,
    camera_total: Annotated[
        str | None, typer.Option(metavar="WxH", help="The camera's frame with its blanking.")
    ] = None,
    camera_buffer: Annotated[
        int | None, typer.Option(metavar="BEATS", help="The input buffer's depth.")
    ] = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="Group hits into boxes on chip.")] = False,
    max_hits: Annotated[
        int | None, typer.Option(help="Hits that are grouped together. [default: 2048]")
    ] = None,
    min_score: Annotated[
        int | None, typer.Option(help="Drop boxes that score less. [default: the model's]")
    ] = None,
    overlay: Annotated[
        bool, typer.Option("--overlay", help="Pass the video on, with the boxes drawn.")
    ] = False,
    rgb: Annotated[bool, typer.Option("--rgb", help="Take RGB video rather than grey.")] = False,
    registers: Annotated[
        bool, typer.Option("--registers", help="Add AXI4-Lite registers and an interrupt.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Turn a model or a gallery into Verilog."""
    from haarware.geometry import Size
    from haarware.hdl.detector import generate as generator
    from haarware.media.pictures import find_pictures
    from haarware.model.file import load_model
    from haarware.recognition import is_gallery

    if out is None and not estimate:
        raise InputError("give --out, the folder to write, or --estimate")
    switches = {"boxes": boxes, "overlay": overlay, "rgb": rgb, "registers": registers}
    if is_gallery(model):
        tuning = unrolled, engines, lanes, pixels_per_clock, min_size, max_size
        cameras = camera_clock, camera_total, camera_buffer
        given = any(option is not None for option in (*tuning, *cameras, max_hits, min_score))
        if sample or given or any(switches.values()):
            raise InputError("a gallery takes only --fps, --device, --clock and --name")
        if size and Size.parse(size) != (32, 32):
            raise InputError(f"a gallery's circuit takes faces of 32x32, not {size}")
        goal = {"fps": fps, "device": device, "clock_mhz": clock, "name": name}
        return _generate_recogniser(model, None if estimate else out, goal, as_json)
    if camera_clock is None and (camera_total or camera_buffer):
        raise InputError("--camera-total and --camera-buffer need --camera-clock")
    cascade = load_model(model)
    if size is None:
        raise InputError("give --size, the detector's frame size, such as 640x480")
    frame = Size.parse(size)
    total = Size.parse(camera_total) if camera_total else frame
    camera = {"clock_mhz": camera_clock, "total": total, "buffer_depth": camera_buffer}
    request: dict[str, Any] = {
        "fps": fps,
        "device": device,
        "clock_mhz": clock,
        "samples": find_pictures(sample or []),
        "unrolled": len(cascade.stumps) if unrolled == "all" else unrolled,
        "engines": engines,
        "lanes": lanes,
        "pixels_per_clock": pixels_per_clock,
        "min_size": min_size,
        "max_size": max_size,
        "name": name,
        "camera": None if camera_clock is None else camera,
        "max_hits": max_hits,
        "min_score": min_score,
        **switches,
    }
    if estimate or out is None:
        report = generator.propose(cascade, frame, **request).report
    else:
        with progress_display() as progress:
            design = generator.generate(cascade, frame, out, progress=progress, **request)
        report = design.report
        say(f"Wrote {design.verilog_path}")
    if as_json:
        print_json(report.model_dump())
    else:
        _print_summary(report)


def _generate_recogniser(
    gallery: str, out: Path | None, goal: dict[str, Any], as_json: bool
) -> None:
    from haarware.hdl.recogniser import generate as generator

    if out is None:
        report = generator.propose(gallery, **goal)
    else:
        with progress_display() as progress:
            design = generator.generate(gallery, out, progress=progress, **goal)
        report = design.report
        say(f"Wrote {design.verilog_path}")
    if as_json:
        print_json(report.model_dump())
    else:
        rows = [("device", report.device), ("cycles per face", f"{report.cycles_per_frame:,}")]
        print_table(["", ""], [*rows, *_resource_rows(report)])


def _resource_rows(report: "Report") -> list[tuple[str, str]]:
    return [
        (f"{key.replace('_', '-')} (estimate)", f"{amount:,}")
        for key, amount in report.model_dump()["estimated_resources"].items()
    ]


def _print_summary(report: "Report") -> None:
    fields = report.model_dump()
    rows = [
        ("unrolled stumps", f"{fields['unrolled']} of {fields['stumps']}"),
        *((key.replace("_", " "), fields[key]) for key in ("engines", "lanes", "pixels_per_clock")),
        *_resource_rows(report),
        ("cycles per frame (estimate)", f"{report.cycles_per_frame:,}"),
        ("cycles per frame, at worst", f"{fields['worst_case_cycles_per_frame']:,}"),
    ]
    if fields["camera"]:
        rows.append(("camera buffer", f"{fields['camera']['buffer_depth']:,} beats"))
        rows.append(("a crowd needs (estimate)", f"{fields['crowded_camera_backlog']:,} beats"))
    if report.clock_mhz:
        rows.append(("clock needed", f"{report.clock_mhz:g} MHz"))
    print_table(["", ""], rows)
