"""`haarware verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from haarware.cli.options import DesignFolder, Json, Port
from haarware.cli.output import print_json, print_text, progress_display, say
from haarware.errors import InputError

if TYPE_CHECKING:
    from haarware.sim.outcome import Outcome


def verify(
    folder: DesignFolder,
    pictures: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    stalls: Annotated[bool, typer.Option("--stalls", help="Pause both ports at random.")] = False,
    seed: Annotated[int, typer.Option(help="Seeds the stalls and the initial state.")] = 0,
    simulator: Annotated[
        Literal["verilator", "cxxrtl"] | None,
        typer.Option(help="[default: verilator if installed]"),
    ] = None,
    waves: Annotated[Path | None, typer.Option(help="Write waveforms to this VCD file.")] = None,
    netlist: Annotated[
        bool, typer.Option("--netlist", help="Simulate the netlist that synthesis makes.")
    ] = False,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Simulate a generated circuit, or run it on a board, and compare it with the reference."""
    if port is not None and (stalls or seed or simulator or waves or netlist):
        raise InputError(
            "--stalls, --seed, --simulator, --waves and --netlist are only for simulation"
        )
    from haarware.sim import verify as simulation

    result: Outcome
    with progress_display() as progress:
        if port is None:
            result = simulation.verify(
                folder,
                pictures,
                stalls=stalls,
                seed=seed,
                simulator=simulator,
                waves=waves,
                netlist=netlist,
                progress=progress,
            )
        else:
            from haarware.firmware.verify import verify_board

            result = verify_board(folder, simulation.listed(pictures), port, progress=progress)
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
