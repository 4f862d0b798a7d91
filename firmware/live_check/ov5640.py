"""The OV5640's registers.

The clock tree, its limits, the formats, the polarities and the waits follow Linux's ov5640.c, and
PCLK's own divider Espressif's esp32-camera. A register whose default they do not give must be
written.
"""

from types import MappingProxyType

from haarware.firmware.live_check.chips import SensorChip
from haarware.firmware.live_check.video import HREF, VSYNC, Coding, NoPicture, Readout, Timing
from haarware.geometry import Size

SYSTEM, MIPI, PADS_HIGH, PADS_LOW, CLOCK_SOURCE = 0x3008, 0x300E, 0x3017, 0x3018, 0x3103
BIT_MODE, SYSTEM_DIVIDER, MULTIPLIER, PRE_DIVIDER = 0x3034, 0x3035, 0x3036, 0x3037
PLL_BYPASS, ROOT_DIVIDERS, PCLK_DIVIDER, PCLK_MANUAL = 0x3039, 0x3108, 0x3824, 0x460C
# Each is a width and a height of two bytes.
START, END, OUTPUT, TOTAL, OFFSET = range(0x3800, 0x3814, 4)
X_STEP, Y_STEP, FLIP, MIRROR = 0x3814, 0x3815, 0x3820, 0x3821
MANUAL_EXPOSURE, FRAME_MASK, FORMAT, BT656, POLARITY = 0x3503, 0x4202, 0x4300, 0x4730, 0x4740
ISP_BLOCKS, ISP_FORMAT, TEST_PATTERN = 0x5001, 0x501F, 0x503D

_ARRAY = Size(2624, 1964)
# By FORMAT, with the ISP_FORMAT that it needs.
_CODINGS: dict[int, tuple[Coding, int]] = {
    0x10: ("Y", 0),
    0x30: ("YUYV", 0),
    0x31: ("YVYU", 0),
    0x32: ("UYVY", 0),
    0x33: ("VYUY", 0),
    0x3F: ("UYVY", 0),
    0x61: ("RGB565", 1),
    0x6F: ("RGB565 low byte first", 1),
}
# The drivers do not say how long VSYNC lasts, or when the first row follows.
_VSYNC_LINES, _FIRST_LINE = 2, 8


class Ov5640(SensorChip):
    name, address, number_bytes, allows_repeated_start = "OV5640", 0x78, 2, True
    xclk_range_hz = 6e6, 54e6
    reset_register, waking_time, resetting_time = SYSTEM, 20e-3, 5e-3
    defaults = MappingProxyType(
        {0x300A: 0x56, 0x300B: 0x40, SYSTEM: 0x02, MIPI: 0x58, POLARITY: 0x20}
    )

    def idle_mode(self) -> None:
        """Its pins are inputs until they are enabled."""

    def mode(self, xclk_hz: float) -> Readout:
        self._require(PADS_HIGH, 0x7F, 0x7F, "its syncs, clock or data pins are not outputs")
        self._require(PADS_LOW, 0xF0, 0xF0, "its low data pins are not outputs")
        self._require(SYSTEM, 0x40, 0, "it is powered down")
        self._require(MIPI, 0x04, 0, "it sends over MIPI")
        self._require(FRAME_MASK, 0x0F, 0, "its frames are masked")
        self._require(MANUAL_EXPOSURE, 0x03, 0, "automatic exposure or gain is off")
        self._require(TEST_PATTERN, 0x80, 0, "it shows a test pattern")
        self._require(BT656, 0x01, 0, "its syncs are embedded in the data")
        self._require(MIRROR, 0x20, 0, "it sends JPEG")
        self._require_written((FORMAT, ISP_FORMAT, ISP_BLOCKS), "format")
        if self.read(FORMAT) not in _CODINGS:
            raise NoPicture(f"the model does not know the format {self.read(FORMAT):#04x}")
        coding, source = _CODINGS[self.read(FORMAT)]
        self._require(ISP_FORMAT, 0x07, source, f"its processor does not make {coding}")

        read, size, total = self._sizes()
        pixel_ratio, pclk_ratio = self._clock_ratios(xclk_hz)
        line = total.width * pclk_ratio / pixel_ratio
        # The scaler sends a row whenever it has read enough lines for one.
        lines = (_FIRST_LINE + row * read.height // size.height for row in range(size.height))
        rows = tuple(round(line * number) for number in lines)
        polarity = self.read(POLARITY)
        return Readout(
            size,
            coding,
            pclk_ratio,
            Timing(round(line * total.height), round(line * _VSYNC_LINES), rows),
            inverted=HREF * bool(polarity & 0x02) | VSYNC * bool(polarity & 0x01),
            sample_on_rise=bool(polarity & 0x20),
            # The lens mirrors the picture, and these bits put it right.
            mirrored=not self.read(MIRROR) & 0x02,
            flipped=bool(self.read(FLIP) & 0x02),
        )

    def _pair(self, number: int) -> Size:
        return Size(*(self.read(high) << 8 | self.read(high + 1) for high in (number, number + 2)))

    def _sizes(self) -> tuple[Size, Size, Size]:
        """What goes into the scaler, what comes out, and the frame with its blanking."""
        self._require_written((*range(START, Y_STEP + 1), FLIP, MIRROR), "window")
        start, end, size, total, offset = map(self._pair, (START, END, OUTPUT, TOTAL, OFFSET))
        if end.width >= _ARRAY.width or end.height >= _ARRAY.height:
            raise NoPicture(f"its window ends outside the array, at {end.width}, {end.height}")
        # Odd and even steps alternate.
        steps = [max(sum(divmod(self.read(number), 16)), 1) / 2 for number in (X_STEP, Y_STEP)]
        read = Size(
            *(int((b + 1 - a) / step) for a, b, step in zip(start, end, steps, strict=True))
        )
        if read.width >= total.width or read.height + _FIRST_LINE > total.height:
            raise NoPicture(f"it cannot read {read} pixels in a frame of {total}")
        kept = Size(read.width - 2 * offset.width, read.height - 2 * offset.height)
        if size.width > kept.width or size.height > kept.height or not min(size):
            raise NoPicture(f"it cannot make a {size} picture from {kept} pixels")
        if size != kept:
            self._require(ISP_BLOCKS, 0x20, 0x20, f"it crops {kept} pixels, and does not scale")
        if abs(kept.width * size.height / (kept.height * size.width) - 1) > 0.02:
            raise NoPicture(f"it distorts {kept} pixels into {size}")
        return kept, size, total

    def _clock_ratios(self, xclk_hz: float) -> tuple[float, float]:
        """The rate of the array's pixels, and PCLK, over XCLK."""
        dividers = (BIT_MODE, SYSTEM_DIVIDER, MULTIPLIER, PRE_DIVIDER, ROOT_DIVIDERS, PCLK_MANUAL)
        self._require_written(dividers, "clock")
        self._require(CLOCK_SOURCE, 0x02, 0x02, "it does not run from its PLL")
        self._require(PLL_BYPASS, 0x80, 0, "its PLL is bypassed")
        halved, pre_divider = divmod(self.read(PRE_DIVIDER) & 0x1F, 16)
        multiplier, bits = self.read(MULTIPLIER), self.read(BIT_MODE) & 0x0F
        if pre_divider not in (1, 2, 3, 4, 6, 8) or bits not in (8, 10):
            raise NoPicture(f"the model has no pre-divider {pre_divider} or no {bits}-bit mode")
        oscillator = (multiplier & ~int(multiplier > 127)) / pre_divider
        if not (4e6 <= xclk_hz / pre_divider <= 27.01e6 and 500e6 <= xclk_hz * oscillator <= 1e9):
            raise NoPicture(f"its PLL cannot lock at {xclk_hz * oscillator / 1e6:.0f} MHz")
        system, port = divmod(self.read(SYSTEM_DIVIDER), 16)
        root = oscillator / (system or 16) / (1 + halved) / (bits / 4)
        roots = self.read(ROOT_DIVIDERS)
        divider = 2 if self.read(ISP_BLOCKS) & 0x20 else 1
        if self.read(PCLK_MANUAL) & 0x02:
            self._require_written((PCLK_DIVIDER,), "clock")
            divider = self.read(PCLK_DIVIDER) & 0x1F or 1
        return root / (1 << (roots & 3)), root / (1 << (roots >> 4 & 3)) / (port or 1) / divider
