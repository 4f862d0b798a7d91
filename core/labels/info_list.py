"""OpenCV's lists: `picture count x y width height ...` a line, or only `picture` for no object."""

import re
from pathlib import Path

from haarware.errors import InputError
from haarware.labels.fields import box_label, label_lines, locate_picture, relative_path
from haarware.labels.types import Label, LabelledPicture

# The name may hold spaces, so it runs to the last file extension.
_LINE = re.compile(r"""["']?(.*\.[A-Za-z]\w*)["']?(?:\s+(\d{1,9})(\s.*)?)?""")


def read_info_list(path: Path) -> list[LabelledPicture]:
    pictures: dict[str, list[Label]] = {}
    for source, line in label_lines(path):
        if not (match := _LINE.fullmatch(line)):
            raise InputError(f"{source} is not `picture count x y width height ...`")
        count, numbers = int(match[2] or 0), (match[3] or "").split()
        if len(numbers) != 4 * count:
            raise InputError(
                f"{source} counts {count} objects, so it needs {4 * count} numbers after that, "
                f"not {len(numbers)}"
            )
        pictures.setdefault(relative_path(match[1]), []).extend(
            box_label(numbers[start : start + 4], source) for start in range(0, len(numbers), 4)
        )
    return [
        LabelledPicture(locate_picture(path.parent, [name]), tuple(labels))
        for name, labels in pictures.items()
    ]
