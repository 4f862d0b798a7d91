"""`haarware verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from haarware.cli.options import DesignFolder, Json, Port
from haarware.cli.output import print_json, progress_display, say
from haarware.errors import InputError

if TYPE_CHECKING:
    from haarware.sim.detector import Verification
    from haarware.sim.recogniser import Verification as FaceVerification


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
    if port is not None:
        if stalls or seed or simulator or waves or netlist:
            raise InputError(
                "--stalls, --seed, --simulator, --waves and --netlist are only for simulation"
            )
        return _verify_board(folder, pictures, port, as_json)
    from haarware.hdl.output.design import open_design
    from haarware.media.pictures import find_pictures
    from haarware.sim import detector, recogniser
    from haarware.sim.compiler import Simulator

    design = open_design(folder)
    checker = recogniser.verify if design.report.kind == "recogniser" else detector.verify
    with progress_display() as progress:
        result = checker(
            design,
            find_pictures(pictures),
            stalls=stalls,
            seed=seed,
            simulator=Simulator(simulator) if simulator else None,
            waves=waves,
            netlist=netlist,
            progress=progress,
        )
    if isinstance(result, recogniser.Verification):
        return _report_faces(result, as_json)
    assert isinstance(result, detector.Verification)
    if fitted := [frame for frame in result.frames if frame.fitted_from]:
        height, width = fitted[0].frame.shape
        say(f"Fitted {len(fitted)} of {len(result.frames)} pictures to the {width}x{height} frame")
    report_verification(result, as_json)


def report_verification(result: "Verification", as_json: bool, **more: object) -> None:
    """Print the result, with `more` keys in JSON, and exit with 1 if it is not bit-exact."""
    frames = result.frames
    summary: dict[str, Any] = {
        "bit_exact": result.bit_exact,
        "simulator": result.simulator,
        "frames": len(frames),
        "hits": sum(len(frame.hits) for frame in frames),
        "cycles_per_frame": result.cycles_per_frame,
        "slowest_frame_cycles": max((frame.cycles for frame in frames), default=None),
        "latency_cycles": max((frame.latency for frame in frames), default=None),
        "mismatches": result.mismatches,
    }
    found = "hits"
    if frames and frames[0].boxes is not None:
        del summary["hits"]
        found, summary["boxes"] = "boxes", sum(len(frame.boxes or []) for frame in frames)
    if as_json:
        print_json({**summary, **more})
    elif result.bit_exact:
        print(
            "bit-exact: {count:,} {found} in {frames} frame{s}, simulated by {simulator}\n"
            "{cycles_per_frame:,.0f} cycles per frame (slowest {slowest_frame_cycles:,}); at most"
            " {latency_cycles:,} from last pixel to end word".format(
                **summary, count=summary[found], found=found, s="s" * (len(frames) > 1)
            )
        )
    _fail_on(result.mismatches, as_json)


def _verify_board(folder: Path, pictures: list[Path], port: str, as_json: bool) -> None:
    from haarware.firmware.verify import verify_board
    from haarware.media.pictures import find_pictures

    with progress_display() as progress:
        result = verify_board(folder, find_pictures(pictures), port, progress=progress)
    if result.fitted:
        say(f"Fitted {result.fitted} of {result.frames} pictures to the board's frame")
    found = "boxes" if result.sends_boxes else "hits"
    if as_json:
        keys = "bit_exact", "frames", "frames_per_second", "repeats", "mismatches"
        print_json({"port": port, found: result.results, **{k: getattr(result, k) for k in keys}})
    elif result.bit_exact:
        frames = f"{result.frames} frame" + "s" * (result.frames > 1)
        print(f"bit-exact: {result.results:,} {found} in {frames}, from the board on {port}")
        print(f"{result.frames_per_second:.2f} frames per second; {result.repeats} repeats")
    _fail_on(result.mismatches, as_json)


def _report_faces(result: "FaceVerification", as_json: bool) -> None:
    summary = {
        "bit_exact": result.bit_exact,
        "simulator": result.simulator,
        "faces": len(result.answers),
        "named": sum(answer.person is not None for answer in result.answers),
        "cycles_per_face": result.cycles_per_face,
        "latency_cycles": result.latency,
        "mismatches": result.mismatches,
    }
    if as_json:
        print_json(summary)
    elif result.bit_exact:
        print("bit-exact: {named:,} of {faces:,} named, simulated by {simulator}".format(**summary))
        pace = f"{result.cycles_per_face:,.0f} cycles per face; " if result.cycles_per_face else ""
        print(f"{pace}{result.latency:,} cycles from the first pixel to its answer")
    _fail_on(result.mismatches, as_json)


def _fail_on(mismatches: list[str], as_json: bool) -> None:
    if mismatches:
        if not as_json:
            print("\n".join(f"MISMATCH {mismatch}" for mismatch in mismatches))
        raise typer.Exit(1)
