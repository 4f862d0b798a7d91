"""The program's outer loops: frames, levels, strips of a level, and rows of a strip."""

from collections.abc import Sequence

from haarware.geometry import Level
from haarware.hdl.detector.compact.capacity import Capacity
from haarware.hdl.detector.compact.compiler.arithmetic import Arithmetic
from haarware.hdl.detector.compact.compiler.assembler import Mark, Variable
from haarware.hdl.detector.compact.compiler.judging import HitProgram, WindowPlace
from haarware.hdl.detector.compact.compiler.layers import PlacedLayer
from haarware.hdl.detector.compact.compiler.stumps import least_contrast, strip_pitch
from haarware.hdl.detector.compact.instructions import ROW_FLAGS, Outlet, Port, When
from haarware.hdl.lib.raster import BYTE_ORDER, GREY_SHIFT, GREY_WEIGHTS
from haarware.hdl.lib.roms import packer
from haarware.model.cascade import Cascade
from haarware.model.network import RATIO_BITS, TO_NEXT_LEVEL

# A model's colour is in 256ths.
_COLOUR_SHIFT = 8
_FRESH, _LEAVING = (packer(ROW_FLAGS)({flag: 1}) for flag in ("fresh", "leaving"))


def strip_reach(cascade: Cascade, capacity: Capacity) -> int:
    """The column of the final window in a whole strip."""
    room = strip_pitch(cascade.window, capacity) - cascade.window.width - 1
    return room - room % cascade.stride


class ScanProgram:
    """Rows are kept as addresses in the frame's RAM, which may lie outside the level until used."""

    def __init__(
        self,
        cascade: Cascade,
        levels: Sequence[Level],
        capacity: Capacity,
        stages: Sequence[Sequence[PlacedLayer]],
    ) -> None:
        self.cascade, self.levels, self.capacity = cascade, levels, capacity
        self.code, self.place = Arithmetic(), WindowPlace()
        self.judging = HitProgram(self.code, cascade, capacity, stages, self.place)
        self.height, self.left, self.entering, self.leaving = (Variable() for _ in range(4))
        self.final_window, self.upper, self.lower, self.count = (Variable() for _ in range(4))

    def words(self) -> list[int]:
        self._settings()
        self._frames()
        self.judging.routines()
        self.code.routines()
        return self.code.words()

    def _settings(self) -> None:
        code, cascade, frame = self.code, self.cascade, self.levels[0]
        code.send(Port.WIDTH, frame.width - 2)
        code.send(Port.HEIGHT, frame.height - 2)
        code.send(Port.INNER_WIDTH, cascade.window.width - 2)
        code.send(Port.INNER_AREA, cascade.inner_area)
        code.send(Port.LAST_ROOT_STEP, self.capacity.root_bits - cascade.contrast_shift - 1)
        code.send(Port.STRIDE, cascade.stride)
        code.send(Port.MIN_CONTRAST, least_contrast(cascade))
        if self.capacity.rgb:
            numbers = [*GREY_WEIGHTS, 1 << GREY_SHIFT - 1]
            if colour := cascade.colour:
                numbers = [
                    n << GREY_SHIFT - _COLOUR_SHIFT for n in (*colour.weights, colour.offset)
                ]
            for index in (*BYTE_ORDER, -1):
                code.send(Port.COLOUR, numbers[index])

    def _frames(self) -> None:
        code, place, frame = self.code, self.place, self.levels[0]
        top = code.here()
        code.send(Port.TARGET, 0)
        code.send(Port.TAKE_FRAME)
        code.read(Outlet.FRAME)
        with code.unless(When.NEGATIVE) as done:
            code.let(place.width, frame.width)
            code.let(self.height, frame.height)
            code.let(place.level, 0)
            next_level = code.here()
            code.let(self.count, place.width, -1)
            code.send(Port.EDGE, self.count)
            code.sum(place.level, -sum(not level.scanned for level in self.levels))
            with code.unless(When.NEGATIVE):
                self._strips()
            code.let(place.level, place.level, 1)
            code.subtract(len(self.levels))
            code.jump(done, When.NOT_NEGATIVE)
            self._shrink()
            code.jump(next_level)
        code.send(Port.END_FRAME)
        code.jump(top)

    def _shrink(self) -> None:
        """Variables are few, so this borrows those of the scan, which is over."""
        code, width, row, row_place = self.code, self.place.width, self.upper, self.lower
        code.let(self.count, width, -1)
        code.send(Port.TARGET, 0)
        code.send(Port.LAST_STEP, self.count)
        code.let(row, 0)
        code.send(Port.FIRST_COLUMN, 0)
        code.store(row_place)
        self._four_fifths(self.height)
        code.subtract(1)
        with code.counting_down(self.count):
            code.send(Port.UPPER, row)
            code.let(row, row, width)
            code.send(Port.LOWER, row)
            code.send(Port.SHRINK, row_place)
            code.let(row_place, row_place, 1)
            code.subtract(4)
            with code.unless(When.NEGATIVE):
                code.store(row_place)
                code.let(row, row, width)
        self._four_fifths(width)

    def _four_fifths(self, side: Variable) -> None:
        """Exact for any side of a frame."""
        self.code.load(side)
        self.code.scale(TO_NEXT_LEVEL, RATIO_BITS)
        self.code.store(side)

    def _strips(self) -> None:
        code, place, cascade = self.code, self.place, self.cascade
        reach = strip_reach(cascade, self.capacity)
        code.sum(self.height, -1)
        code.scale(place.width)
        code.store(place.last_row)
        code.let(self.left, -cascade.border)
        next_strip = code.here()
        code.sum(place.width, cascade.border - cascade.window.width)
        code.subtract(self.left)
        with code.unless(When.NEGATIVE):
            code.at_most(reach)
            code.store(self.final_window)
            if cascade.stride == 2:
                with code.unless(When.EVEN):
                    code.let(self.final_window, self.final_window, -1)
            code.send(Port.FINAL_WINDOW, self.final_window)
            self._rows()
            code.let(self.left, self.left, reach + cascade.stride)
            code.jump(next_strip)

    def _rows(self) -> None:
        """A strip begins a row above and a column left of its windows, where sums have corners.

        Each turn prepares a row while the last is integrated, and scans the windows that end there.
        """
        code, place, (width, height) = self.code, self.place, self.cascade.window
        border, pitch = self.cascade.border, strip_pitch(self.cascade.window, self.capacity)
        flags, band, first, last_step = (Variable() for _ in range(4))
        done = Mark()
        # A row leaves the contrast's totals as many rows after it entered as the inner window has.
        inner_height = height - 2
        for row, above in (self.entering, border + 1), (self.leaving, border + 1 + inner_height):
            code.load(-above)
            code.scale(place.width)
            code.store(row)
        code.let(first, self.left, -1)
        code.let(last_step, self.final_window, width)
        code.let(place.y, -border - height - 1)
        code.let(flags, _FRESH)
        code.store(band)  # The ring can begin anywhere.

        next_row = code.here()
        for row, address in (self.entering, self.upper), (self.leaving, self.lower):
            code.load(row)
            code.at_least(0)
            code.at_most(place.last_row)
            code.store(address)
            code.let(row, row, place.width)
        # The coming row is `y + height`. Has the one that leaves with it ever entered?
        code.sum(place.y, height - inner_height + border + 1)
        with code.unless(When.NEGATIVE):
            code.let(flags, _LEAVING)
        code.let(band, band, pitch)
        code.sum(place.y, border)
        with code.unless(When.NEGATIVE):
            self._scan()
            code.sum(place.y, height - border)
            code.subtract(self.height)
            code.jump(done, When.NOT_NEGATIVE)
        code.send(Port.FIRST_COLUMN, first)
        code.send(Port.LAST_STEP, last_step)
        code.send(Port.UPPER, self.upper)
        code.send(Port.LOWER, self.lower)
        code.send(Port.BAND, band)
        code.send(Port.INTEGRATE, flags)
        code.let(flags, 0)
        code.let(place.y, place.y, 1)
        code.jump(next_row)
        code.here(done)

    def _scan(self) -> None:
        """The row of windows at `y`, if it is on the grid. The accumulator has `y + border`."""
        code, place, column, done = self.code, self.place, self.count, Mark()
        ranking = self.cascade.ranking
        thinned = ranking.thinned_levels if ranking else 0
        if self.cascade.stride == 2 or thinned:
            with code.unless(When.EVEN):
                if thinned:
                    code.sum(place.level, -thinned)
                code.jump(done, When.NEGATIVE if thinned else When.ALWAYS)
        code.send(Port.SCAN, 0)
        next_hit = code.here()
        code.read(Outlet.FOUND)
        code.jump(done, When.NEGATIVE)
        code.store(column)
        code.let(place.x, column, self.left)
        # `leaving` has moved on to the window's fourth row.
        code.load(self.leaving)
        code.subtract(place.width, place.width, place.width)
        code.store(place.top_row)
        self.judging.hit()
        code.let(column, column, self.cascade.stride)
        code.load(self.final_window)
        code.subtract(column)
        with code.unless(When.NEGATIVE):
            code.send(Port.SCAN, column)
            code.jump(next_hit)
        code.here(done)
