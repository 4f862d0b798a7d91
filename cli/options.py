"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[
    str, typer.Argument(help="A model file, an OpenCV XML file, or a shipped model such as face.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Classes = Annotated[
    list[str] | None, typer.Option("--class", help="The class of the objects to find. Repeats.")
]
MinSize = Annotated[int | None, typer.Option(help="Width of the smallest object, in pixels.")]
MaxSize = Annotated[int | None, typer.Option(help="Width of the largest object, in pixels.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use. [default: all cores]")]
DesignFolder = Annotated[Path, typer.Argument(help="A folder that generate wrote.")]
Port = Annotated[str | None, typer.Option(help="Use the board on this serial port.")]
Device = Annotated[str | None, typer.Option(help="A part and speed grade, such as LFE5U-25F-6.")]
