"""Shares a long run of frames among several simulators, and joins what they did.

Each leg but the first starts one frame early. So every frame still follows its predecessor back to
back, and finds the circuit as busy as in an unbroken run. That extra frame's results are dropped.

    leg 0:  0  1  2  3
    leg 1:          (3) 4  5  6
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import count, pairwise
from threading import Event

from haarware.runtime.progress import Progress
from haarware.sim.streams import OutputPacket, Trace

# About two seconds' work: a shorter leg does not repay its extra frame and its start.
SHORTEST_LEG_CYCLES = 2_000_000

# Runs a simulator on the frames that an iterator numbers, given also the whole range of them.
RunLeg = Callable[[Iterator[int], range], Trace]


def legs(frames: int, cycles_per_frame: int, threads: int) -> list[range]:
    """The frames of each leg, the early one included. Legs are equally long, to within one."""
    handovers = frames - 1
    worthwhile = min(frames // 2, frames * cycles_per_frame // SHORTEST_LEG_CYCLES)
    number = max(1, min(threads, worthwhile))
    edges = [handovers * leg // number for leg in range(number + 1)]
    return [range(first, last + 1) for first, last in pairwise(edges)]


def run_relay(run: RunLeg, shares: Sequence[range], lines: int, progress: Progress) -> Trace:
    """One trace of all the frames, of which each has `lines` lines and gives one packet."""
    begun, abandoned = count(), Event()

    def numbers(leg: range) -> Iterator[int]:
        for number in leg:
            if abandoned.is_set():
                raise CancelledError
            if number == 0 or number > leg.start:
                progress("Simulating", next(begun), shares[-1].stop)
            yield number

    first, *others = shares
    with ThreadPoolExecutor(len(shares)) as pool:
        try:
            later = [pool.submit(run, numbers(leg), leg) for leg in others]
            whole = run(numbers(first), first)
            for leg, future in zip(others, later, strict=True):
                # After a failure or a lost end word, later frames would get the wrong numbers.
                if whole.failure or len(whole.packets) != leg.start + 1:
                    break
                _append(whole, future.result(), lines)
        finally:
            abandoned.set()
    return whole


def _append(whole: Trace, leg: Trace, lines: int) -> None:
    """The clocks are matched at the end word of the frame that both have."""
    shift = whole.packets[-1].cycle - (leg.packets[0].cycle if leg.packets else 0)
    whole.packets += [OutputPacket(sent.words, sent.cycle + shift) for sent in leg.packets[1:]]
    whole.first_beats += [cycle + shift for cycle in leg.first_beats[1:]]
    whole.last_beats += [cycle + shift for cycle in leg.last_beats[lines:]]
    whole.cycles, whole.failure = leg.cycles + shift, leg.failure
