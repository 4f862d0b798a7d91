"""OmniVision's OV5640, on its parallel port.

The values are OmniVision's. The clocks and the VGA mode are those of its application notes, as
drivers quote them; the tuning is that in Linux's `drivers/media/i2c/ov5640.c`; and the port's are
those of Sipeed's `Cam2HDMI` examples for the Tang Primer 20K.
"""

from haarware.hdl.live.sensors.sensor import PICTURE, Sensor, Setting, consecutive, scattered

SYSTEM, CLOCK_SOURCE, FORMAT, FORMAT_SOURCE = 0x3008, 0x3103, 0x4300, 0x501F


def _words(first: int, *values: int) -> list[Setting]:
    """Numbers of 16 bits, the high byte first."""
    return consecutive(first, "".join(f"{value:04x}" for value in values))


# 24 MHz / 3 x 70 / 2 / 2.5 / 2 is 56 MHz, for the array and for PCLK.
_CLOCK = [
    *consecutive(0x3034, "1a 11 46 13"),
    *scattered("3108=01 460b=35 460c=22 3824=02 4837=22"),
]
# MIPI off and the parallel pins on, with data changing as PCLK falls. No JPEG.
_PORT = scattered("3017=ff 3018=ff 300e=58 302e=00 4740=20 3000=00 3002=1c 3004=ff 3006=c3 440e=00")
_WINDOW = [
    # The array's corners, the output, the totals with blanking, and the scaler's margins.
    *_words(0x3800, 0, 4, 2623, 1947, *PICTURE, 1896, 984, 16, 6),
    # Bin two by two. The array is mirrored by nature, and this puts it right.
    *scattered("3814=31 3815=31 3820=41 3821=07"),
]
_ANALOGUE = [
    *consecutive(0x3630, "36 0e e2 12 40 13 03"),
    *consecutive(0x3620, "52 e0 01"),
    *consecutive(0x3703, "5a a0 1a"),
    *scattered("3600=08 3601=33 3612=29 3618=00 3708=64 3709=52 370b=60 370c=03 3715=78 3717=01"),
    *scattered("371b=20 3731=12 3901=0a 3905=02 3906=10 302d=60 471c=50"),
    *scattered("4001=02 4004=02 4005=1a"),  # The black level.
]
_EXPOSURE = [
    # At most a frame, so that the rate holds in the dark; then the steps for 50 Hz and 60 Hz.
    *(*_words(0x3A02, 984), *_words(0x3A14, 984), *_words(0x3A08, 295, 246)),
    *scattered("3a0d=04 3a0e=03 3a13=43 3a18=00 3a19=f8 3503=00"),
    *scattered("3a0f=30 3a10=28 3a11=60 3a1b=30 3a1e=26 3a1f=14"),  # The brightness to aim for.
    # Mains flicker.
    *scattered("3c00=04 3c01=34"),
    *consecutive(0x3C04, "28 98 00 08 00 1c 9c 40"),
]
_WHITE_BALANCE = consecutive(
    0x5180,
    "ff f2 00 14 25 24 09 09 09 88 54 ee b2 50 34 6b 46 f8 04 70 f0 f0 03 01 04 6c 04 00 09 2b 38",
)
_MATRIX = consecutive(0x5381, "1e 5b 08 0a 7e 88 7c 6c 10 01 98")
_SHARPNESS = [*consecutive(0x5300, "08 30 10 00 08 30 08 16"), *consecutive(0x5309, "08 30 04 06")]
_GAMMA = consecutive(0x5480, "01 08 14 28 51 65 71 7d 87 91 9a aa b8 cd dd ea 1d")
_SATURATION = scattered("5580=02 5583=40 5584=10 5589=10 558a=00 558b=f8")
# Green on a grid of 6x6, then blue and red on one of 5x5, then their offset.
_LENS_SHADING = consecutive(
    0x5800,
    "23140f0f1226 0c080505080d 080300000309 070300010308 0d080506080e 291711111528"
    "4626082664 2624222424 0622404224 2624222226 4424262842 ce",
)
# Turns on those corrections, and the scaler.
_PROCESSOR = scattered("5000=a7 5001=a3 5025=00")


def _settings(order: int, source: int) -> list[Setting]:
    return [
        Setting(SYSTEM, 0x42),  # Stand by.
        Setting(CLOCK_SOURCE, 0x03),
        Setting(FORMAT, order),
        Setting(FORMAT_SOURCE, source),
        *(*_CLOCK, *_PORT, *_WINDOW, *_ANALOGUE, *_EXPOSURE, *_WHITE_BALANCE, *_MATRIX),
        *(*_SHARPNESS, *_GAMMA, *_SATURATION, *_LENS_SHADING, *_PROCESSOR),
        Setting(SYSTEM, 0x02),
    ]


OV5640 = Sensor(
    name="ov5640",
    address=0x78,
    register_bytes=2,
    identity=Setting(0x300A, 0x56),
    waking_ms=20,
    pclk_mhz=56,
    reset=[Setting(CLOCK_SOURCE, 0x11), Setting(SYSTEM, 0x82)],
    yuyv=_settings(0x30, 0x00),
    rgb565=_settings(0x61, 0x01),
    watched=FORMAT,
)
