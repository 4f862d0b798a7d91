"""`haarware demo`."""

from pathlib import Path
from typing import Annotated

import typer

from haarware.cli.options import Json
from haarware.cli.output import progress_display
from haarware.cli.verify import report_outcome


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("haarware-demo"),
    as_json: Json = False,
) -> None:
    """Generate the face detector, simulate it on a photograph and draw what it finds."""
    from haarware.sim import demo as flow

    with progress_display() as progress:
        progress("Planning the circuit")
        result = flow.demo(out, progress=progress)
    report_outcome(
        result.verification,
        as_json,
        verilog=str(result.design.verilog_path),
        picture=str(result.picture),
        boxes=[box._asdict() for box in result.boxes],
    )
    if not as_json:
        print(f"Verilog: {result.design.verilog_path}")
        print(f"Boxes that the circuit found ({len(result.boxes)}): {result.picture}")
