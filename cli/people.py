"""`haarware people`: list a gallery's people, or remove some."""

from pathlib import Path
from typing import Annotated

import typer

from haarware.cli.options import Json
from haarware.cli.output import print_json, print_table, progress_display


def people(
    gallery: Annotated[Path, typer.Argument(help="A gallery file.")],
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Erase this person from the file first; may repeat."),
    ] = None,
    json: Json = False,
) -> None:
    """List the people in a gallery, or remove some."""
    from haarware.recognition.gallery_file import load_gallery

    if remove:
        from haarware.train.recognition.saving import remove_from_file

        with progress_display() as progress:
            known = remove_from_file(gallery, remove, progress=progress)
    else:
        known = load_gallery(gallery)
    columns = ("number", "name", "faces")
    rows = [(number, name, len(faces)) for number, (name, faces, _) in enumerate(known.people)]
    if json:
        entries = [dict(zip(columns, row, strict=True)) for row in rows]
        print_json({"people": entries, "threshold": known.tables.threshold})
    else:
        print_table(columns, rows)
