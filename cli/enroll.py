"""`haarware enroll`: a gallery from a folder for each person."""

from pathlib import Path
from typing import Annotated

import typer

from haarware.cli.options import Json
from haarware.cli.output import print_json, progress_display, say


def enroll(
    folder: Annotated[Path, typer.Argument(help="Holds a folder of pictures for each person.")],
    out: Annotated[Path, typer.Option(help="The gallery file to write.")],
    cropped: Annotated[
        bool, typer.Option("--cropped", help="Each picture is a face, not a photograph with one.")
    ] = False,
    add: Annotated[bool, typer.Option("--add", help="Add to the gallery at --out.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the gallery at --out, and lose its people.")
    ] = False,
    json: Json = False,
) -> None:
    """Learn people's faces from FOLDER/<name>/<pictures>."""
    from haarware.train.recognition.saving import enroll_to_file
    from haarware.train.recognition.threshold import too_alike

    with progress_display() as progress:
        gallery, skipped = enroll_to_file(
            folder, out, cropped=cropped, add=add, replace=replace, progress=progress
        )
    for path, reason in skipped:
        say(f"Left out {path}: {reason}")
    if pair := too_alike(gallery):
        say(
            f"{pair[0]} and {pair[1]} look so alike that more faces than usual will be unknown. "
            "Is one person in both folders?"
        )
    people, faces = len(gallery.people), sum(len(person.faces) for person in gallery.people)
    say(f"Wrote {out} (people: {people}, faces: {faces})")
    if json:
        print_json(
            {
                "gallery": str(out),
                "people": people,
                "faces": faces,
                "threshold": gallery.tables.threshold,
                "skipped": [{"path": str(path), "reason": reason} for path, reason in skipped],
            }
        )
