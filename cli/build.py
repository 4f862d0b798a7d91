"""`haarware build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from haarware.cli.options import DesignFolder, Device, Json
from haarware.cli.output import print_json, print_table, progress_display, say
from haarware.errors import CheckFailed, InputError

if TYPE_CHECKING:
    from haarware.hdl.synthesis import Build
    from haarware.hdl.targets.target import Resources


def build(
    folder: DesignFolder,
    device: Device = None,
    clock: Annotated[float | None, typer.Option(metavar="MHZ", help="The clock to meet.")] = None,
    board: Annotated[
        str | None, typer.Option(help="Make a bitstream for this board, such as ulx3s-85f.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(help="Show this camera on the board's screen, such as ov7670.")
    ] = None,
    baud: Annotated[int | None, typer.Option(help="The board's link. [default: by board]")] = None,
    program: Annotated[
        bool, typer.Option("--program", help="Load the board with openFPGALoader.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Synthesise, place and route a generated circuit, alone or for a board."""
    if board is not None:
        if device is not None or clock is not None:
            raise InputError("a board has its own --device and --clock")
        if camera is not None:
            return _build_live(folder, board, camera, baud, program, as_json)
        return _build_board(folder, board, baud, program, as_json)
    if program or baud is not None:
        raise InputError("--program and --baud need --board")
    if camera is not None:
        raise InputError("--camera needs --board")
    from haarware.hdl import synthesis

    with progress_display() as progress:
        result = synthesis.build(folder, device=device, clock_mhz=clock, progress=progress)
    if as_json:
        print_json(result.as_json())
    _report(result, result.frames_per_second, as_json)


def _build_board(folder: Path, board: str, baud: int | None, program: bool, as_json: bool) -> None:
    from haarware.firmware.bitstream import vendor_command
    from haarware.firmware.build import build_board

    with progress_display() as progress:
        result = build_board(folder, board, baud=baud, program=program, progress=progress)
    if as_json:
        print_json(result.as_json())
    if result.routed:
        _report(result.routed, result.frames_per_second, as_json)
    if result.bitstream:
        say(f"Wrote {result.bitstream}" + ", and programmed the board" * program)
    else:
        command = " ".join(vendor_command(result.board))
        say(f"Wrote a Vivado project. In {result.folder}, run: {command}")


def _build_live(
    folder: Path, board: str, camera: str, baud: int | None, program: bool, as_json: bool
) -> None:
    from haarware.firmware.live.build import build_live

    with progress_display() as progress:
        result = build_live(folder, board, camera, baud=baud, program=program, progress=progress)
    say(f"Logs are in {result.folder}")
    if as_json:
        print_json(result.as_json())
    else:
        device = result.plan.board.device
        rows = _resource_rows(result.resources, device.capacity)
        for name, (mhz, needed) in result.clocks.items():
            rows.append((f"{name} clock", f"{mhz:.1f} MHz, for {needed:g}"))
        rows.append(("frames searched a second", f"{result.plan.frames_per_second:.3g}"))
        rows.append(("picture on the screen", str(result.plan.preview)))
        print_table([device.name, "routed"], rows)
    if result.missed_clocks:
        raise CheckFailed(f"timing is missed: {'; '.join(result.missed_clocks)}")
    say(f"Wrote {result.bitstream}" + ", and programmed the board" * program)


def _resource_rows(used: "Resources", capacity: "Resources") -> list[tuple[str, str]]:
    from haarware.hdl.targets.target import RESOURCE_NAMES

    amounts = zip(RESOURCE_NAMES, used, capacity, strict=True)
    return [(name, f"{taken:,} of {available:,}") for name, taken, available in amounts]


def _report(result: "Build", frames_per_second: float | None, as_json: bool) -> None:
    say(f"Logs are in {result.logs}")
    if result.wrapper_flip_flops:
        say(
            f"The {result.device.name} has too few pins for the ports, so the counts include"
            f" shift registers of {result.wrapper_flip_flops} bits in their place"
        )
    if not as_json:
        rows = _resource_rows(result.resources, result.device.capacity)
        if large_rams := result.device.target.fabric.large_rams:
            rows.append(("large RAMs", f"{result.large_rams} of {large_rams}"))
        if result.clock_mhz:
            rows.append(("clock", f"{result.clock_mhz:.1f} MHz"))
            rows.append(("frames per second (estimate)", f"{frames_per_second:,.2f}"))
        print_table([result.device.name, "routed" if result.clock_mhz else "synthesised"], rows)
    if not result.meets_timing:
        raise CheckFailed(f"timing is missed: {'; '.join(result.missed_clocks)}")
