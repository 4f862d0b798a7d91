"""Joins a board's top level to its platform's clock and pins."""

from amaranth import ClockSignal, Const, Elaboratable, Instance, Module, ResetSignal, Value
from amaranth.build import Platform
from amaranth.lib import io

from haarware.firmware.boards import Board


class LinkPins(Elaboratable):
    def __init__(self, module: str, board: Board) -> None:
        self.module, self.board = module, board

    def elaborate(self, platform: Platform) -> Module:
        m, uart = Module(), platform.request("uart", 0, dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        m.submodules.led = led = io.Buffer("o", platform.request("led", 0, dir="-"))
        reset = ResetSignal(allow_reset_less=True) | reset_button(m, platform, self.board)
        hold_spare_pins(m, platform, self.board)
        m.submodules.board = Instance(
            self.module, i_clock=ClockSignal(), i_reset=reset, i_rx=rx.i, o_tx=tx.o, o_led=led.o
        )
        return m


def reset_button(m: Module, platform: Platform, board: Board) -> Value:
    """High while it is pressed; never, if the board names none."""
    if not board.reset:
        return Const(0)
    m.submodules.button = button = io.Buffer("i", platform.request(board.reset, 0, dir="-"))
    return button.i


def hold_spare_pins(m: Module, platform: Platform, board: Board) -> None:
    """Those that the board's other chips need high."""
    if board.held_high:
        resource, signal = board.held_high
        port = getattr(platform.request(resource, 0, dir="-"), signal)
        m.submodules.held = held = io.Buffer("o", port)
        m.d.comb += held.o.eq(1)
    if board.pulled_up:
        resource, signals = board.pulled_up
        ports = platform.request(resource, 0, dir="-")
        for signal in signals:
            # A pin that is in use gets the platform's pull-up; an unused one is pulled down.
            m.submodules[f"pulled_{signal}"] = pulled = io.Buffer("o", getattr(ports, signal))
            m.d.comb += [pulled.o.eq(1), pulled.oe.eq(0)]
