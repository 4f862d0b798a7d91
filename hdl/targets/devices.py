"""The FPGAs that Haarware can estimate for and build for: those of every file in this folder."""

from importlib import import_module
from pkgutil import iter_modules

from haarware.errors import InputError
from haarware.hdl import targets
from haarware.hdl.targets.target import Device

DEFAULT_DEVICE = "LFE5U-25F-6"

DEVICES: list[Device] = [
    device
    for _, name, _ in iter_modules(targets.__path__, f"{targets.__name__}.")
    if name != __name__
    for device in getattr(import_module(name), "DEVICES", ())
]


def find_device(name: str) -> Device:
    for device in DEVICES:
        if device.name.upper() == name.strip().upper():
            return device
    known = ", ".join(device.name for device in DEVICES)
    raise InputError(f"unknown device {name!r}; the known ones are {known}")
