"""`haarware verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from haarware.cli.options import DesignFolder, Json, Port, Threads
from haarware.cli.output import print_json, print_text, progress_display, say
from haarware.errors import InputError

if TYPE_CHECKING:
    from haarware.sim.outcome import Outcome


def verify(
    folder: DesignFolder,
    pictures: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    stalls: Annotated[bool, typer.Option("--stalls", help="Pause both ports at random.")] = False,
    seed: Annotated[
        int, typer.Option(help="Seeds the stalls, the clocks and the initial state.")
    ] = 0,
    simulator: Annotated[
        Literal["verilator", "cxxrtl"] | None,
        typer.Option(help="[default: verilator if installed]"),
    ] = None,
    waves: Annotated[Path | None, typer.Option(help="Write waveforms to this VCD file.")] = None,
    netlist: Annotated[
        bool, typer.Option("--netlist", help="Simulate the netlist that synthesis makes.")
    ] = False,
    threads: Threads = None,
    port: Port = None,
    board: Annotated[str | None, typer.Option(help="With --camera, the board.")] = None,
    camera: Annotated[
        str | None, typer.Option(help="Simulate the live design with this sensor, such as ov7670.")
    ] = None,
    screen: Annotated[
        Path | None, typer.Option(help="Write what its monitor shows to this PNG file.")
    ] = None,
    scenario: Annotated[
        Literal["plain", "steady", "mid-frame", "absent", "unplugged", "brownout", "loose-wire"]
        | None,
        typer.Option(help="What first happens to its camera. [default: plain]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Simulate a generated circuit, or run it on a board, and compare it with the reference."""
    if port is not None and (stalls or seed or simulator or waves or netlist):
        raise InputError(
            "--stalls, --seed, --simulator, --waves and --netlist are only for simulation"
        )
    if (board is None) != (camera is None) or (camera is None and (screen or scenario)):
        raise InputError("simulating the live design needs both --board and --camera")
    if camera is not None and (port or stalls or waves or netlist or simulator == "cxxrtl"):
        raise InputError("--camera cannot go with --port, --stalls, --waves, --netlist or cxxrtl")
    from haarware.sim import verify as simulation

    result: Outcome
    with progress_display() as progress:
        if board is not None and camera is not None:
            from haarware.firmware.live_check.verify import verify_live

            result = verify_live(
                folder,
                pictures,
                board,
                camera,
                screen=screen,
                scenario=scenario or "plain",
                seed=seed,
                progress=progress,
            )
        elif port is None:
            result = simulation.verify(
                folder,
                pictures,
                stalls=stalls,
                seed=seed,
                simulator=simulator,
                waves=waves,
                netlist=netlist,
                threads=threads,
                progress=progress,
            )
        else:
            from haarware.firmware.verify import verify_board

            result = verify_board(folder, pictures, port, progress=progress)
    for remark in result.remarks():
        say(remark)
    report_outcome(result, as_json)


def report_outcome(result: "Outcome", as_json: bool, **more: object) -> None:
    """Print the result, with `more` keys in JSON, and exit with 1 if it is not bit-exact."""
    if as_json:
        print_json({**result.as_json(), **more})
    elif result.bit_exact:
        print_text(result.summary())
    else:
        print_text("\n".join(f"MISMATCH {mismatch}" for mismatch in result.mismatches))
    if not result.bit_exact:
        raise typer.Exit(1)
