"""Find a face with a simulated ULX3S, through the code that talks to a real one.

uv run python examples/virtual_board.py
"""

from tempfile import TemporaryDirectory

from haarware import generate
from haarware.firmware.detector import BoardDetector
from haarware.firmware.virtual import virtual_board
from haarware.hdl.detector.scenes import portrait

with TemporaryDirectory() as folder:
    design = generate("face", (96, 112), folder)
    # With a real board, pass its port, such as /dev/ttyUSB0, instead.
    with virtual_board(design) as board, BoardDetector("face", board.port) as detector:
        print(detector.detect(portrait()))
