"""A photograph and OpenCV's stock cascades, all from installed packages."""

from pathlib import Path

import cv2
import matplotlib
import pytest

PORTRAIT = Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg"
# Where OpenCV's frontalface_alt finds her face.
PORTRAIT_FACE = (147, 101, 231, 231)

LBP_FOLDER = Path("/usr/share/opencv4/lbpcascades")
needs_opencv_data = pytest.mark.skipif(not LBP_FOLDER.is_dir(), reason="needs Debian's opencv-data")


def stock_cascade(name):
    if name.startswith("lbp_"):
        return LBP_FOLDER / f"lbpcascade_{name.removeprefix('lbp_')}.xml"
    (path,) = Path(cv2.data.haarcascades).glob(f"haarcascade_{name}.xml")
    return path


def opencv_accepts(classifier, window):
    """Whether OpenCV accepts one window, judged alone."""
    return len(classifier.detectMultiScale(window.copy(), 2, 0)) > 0
