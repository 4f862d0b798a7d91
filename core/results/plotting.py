"""Plots of recall against false detections."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from haarware.errors import InputError
from haarware.runtime.files import PathLike, check_output, write_file
from haarware.runtime.outputs import PLOT, PLOT_SIGNATURE
from haarware.scoring import Curve

# By suffix, the options that sign a plot, so that a later run knows it.
SIGNATURES: dict[str, dict[str, Any]] = {
    ".png": {"metadata": {"Software": PLOT_SIGNATURE}},
    ".jpg": {"pil_kwargs": {"comment": PLOT_SIGNATURE}},
    ".svg": {"metadata": {"Creator": PLOT_SIGNATURE}},
    ".pdf": {"metadata": {"Creator": PLOT_SIGNATURE}},
}


def check_plot_path(path: PathLike) -> None:
    """Refuse an unknown format, and any existing file but an earlier plot."""
    if Path(path).suffix.lower() not in SIGNATURES:
        raise InputError(f"a plot's name ends in .png, .jpg, .svg or .pdf, unlike {path}")
    check_output(path, PLOT)


def plot_curve(curve: Curve, path: PathLike, *, title: str = "") -> None:
    """Draw the curve to a file, in the format that its suffix names."""
    from matplotlib.figure import Figure

    check_plot_path(path)
    false = np.cumsum([0, *~curve.right])
    recall = 100 * np.cumsum([0, *curve.right]) / curve.labels
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(false, recall)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlabel="False detections", ylabel="Recall (%)", xlim=(0, None), ylim=(0, 101))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title(title.encode(errors="replace").decode(), parse_math=False)
    axes.grid(alpha=0.3)
    # Written straight to a full disk, a JPEG would be cut short without an error.
    content, suffix = io.BytesIO(), Path(path).suffix.lower()
    figure.savefig(content, format=suffix[1:], dpi=150, **SIGNATURES[suffix])
    write_file(path, content.getvalue(), PLOT)
