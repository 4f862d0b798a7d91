"""A serial port, with messages that say what is wrong with it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from haarware.errors import CheckFailed, InputError
from haarware.firmware.link.packets import BAUD_RATES


class LinkError(CheckFailed):
    """The board stopped answering, or too much was lost on the way."""


def open_port(name: str, *, timeout: float, write_timeout: float | None = None) -> serial.Serial:
    try:
        return serial.Serial(name, timeout=timeout, write_timeout=write_timeout, exclusive=True)
    except Exception as error:  # As in `each_rate`.
        raise InputError(f"cannot open the port {name}: {_cause(error)}") from None


def each_rate(port: serial.Serial, name: str) -> Iterator[None]:
    """Set the port to the next of the boards' rates that it can go at, round and round."""
    while True:
        refusals = []
        for rate in BAUD_RATES:
            try:
                port.baudrate = rate
            # pyserial lets `termios.error` through, which is no `OSError`, and not on Windows.
            except Exception as refusal:
                refusals.append(refusal)
            else:
                yield
        if len(refusals) == len(BAUD_RATES):
            raise InputError(f"cannot set the port {name} to any baud rate: {_cause(refusals[-1])}")


@contextmanager
def port_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LinkError(f"lost the port {name}; is the board unplugged? ({error})") from None


def _cause(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number in (errno.EAGAIN, errno.EBUSY):
        return "another program has it open"
    if number == errno.EACCES:
        return "permission denied; on Linux, join the group that owns it, usually dialout"
    return os.strerror(number) if isinstance(number, int) else str(error)
