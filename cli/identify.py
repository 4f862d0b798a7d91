"""`haarware identify`: whose faces are in these pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from haarware.cli.options import Json
from haarware.cli.output import print_json, print_text, say
from haarware.errors import InputError

if TYPE_CHECKING:
    from haarware.recognition.batch import Named


def identify(
    gallery: Annotated[Path, typer.Argument(help="A gallery file.")],
    images: Annotated[list[str], typer.Argument(help="Pictures, or folders of them.")],
    cropped: Annotated[
        bool, typer.Option("--cropped", help="Each picture is a face, not a photograph.")
    ] = False,
    closed_set: Annotated[
        bool, typer.Option("--closed-set", help="Give every face a name, even a stranger's.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(help="Folder for copies with the names drawn.")
    ] = None,
    json: Json = False,
) -> None:
    """Name the faces in pictures. A stranger is unknown."""
    from haarware.recognition.batch import identify_files
    from haarware.recognition.recogniser import Recogniser

    recogniser = Recogniser(gallery, closed_set=closed_set)
    failed = read_any = False
    for result in identify_files(recogniser, images, cropped=cropped, draw=draw):
        if isinstance(result, InputError):
            say(f"haarware: {result}")
            failed = True
        elif json:
            faces = [{**box._asdict(), **identity._asdict()} for box, identity in result.faces]
            print_json({"image": result.image, "faces": faces})
        else:
            _print_rows(result, header=not read_any)
            read_any = True
    if failed:
        raise typer.Exit(2)


def _print_rows(result: "Named", header: bool) -> None:
    """Columns have a fixed width, so that rows can appear as they are found."""
    layout = "{:>7}" * 5 + "  {:<20}  {}"
    if header:
        print_text(layout.format("x", "y", "width", "height", "score", "name", "image"))
    for box, (name, score) in result.faces:
        print_text(layout.format(*box[:4], score, name or "(unknown)", result.image))
    if not result.faces:
        print_text(layout.format(*"-----", "(no face)", result.image))
