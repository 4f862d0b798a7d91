"""A serial cable that damages what passes, between a new pseudo-terminal and a board's port."""

import os
import random
import select
import threading
import tty


class Cable:
    """`to_board` and `to_host` each get one packet, with its end mark, and return what arrives.

    Without a board, `to_host` gets the host's own packets.
    """

    def __init__(self, board_port=None):
        self.to_board = self.to_host = lambda packet: packet
        self._near, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        self.port = os.ttyname(self._host_end)
        self._far = board_port and os.open(board_port, os.O_RDWR | os.O_NOCTTY)
        self._plugged = True
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def _carry(self):
        held = {end: b"" for end in (self._near, self._far) if end}
        while self._plugged:
            for source in select.select(list(held), [], [], 0.02)[0]:
                *packets, held[source] = (held[source] + os.read(source, 4096)).split(b"\xc0")
                for packet in packets:
                    if source == self._near and self._far:
                        os.write(self._far, self.to_board(packet + b"\xc0"))
                    else:
                        os.write(self._near, self.to_host(packet + b"\xc0"))
        for end in (*held, self._host_end):
            os.close(end)

    def unplug(self):
        self._plugged = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()
        self._thread.join()


def garbled(rng, packet):
    """With up to three bytes in the place of up to three others."""
    start = rng.randrange(len(packet))
    return packet[:start] + rng.randbytes(rng.randrange(4)) + packet[start + rng.randrange(4) :]


def noise(seed, rate, damage=garbled):
    """For one direction: the other's packets come between at no fixed places."""
    rng = random.Random(seed)
    return lambda packet: damage(rng, packet) if rng.random() < rate else packet
