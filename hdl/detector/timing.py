"""When a column reaches each block, and the size of ring that those times need."""

from haarware.hdl.detector.front.front import FrontPlan
from haarware.hdl.detector.scan.pyramid import Pyramid
from haarware.hdl.detector.tail.pages import Paging
from haarware.hdl.detector.tail.survivors import Survivors
from haarware.hdl.detector.window.contrast import contrast_latency
from haarware.hdl.detector.window.integral import integral_latency
from haarware.hdl.lib.pipeline import bits_for
from haarware.hdl.system.plan import Plan

# A block RAM has this many words at its widest, so a smaller ring would save nothing.
MIN_RING_DEPTH = 512
# With fewer, the scan would stop for windows that are passing straight through.
MIN_PAGES = 4
# Cycles from the verdict that claims a page too many to the first column not ordered.
BRAKING = 6


class Timing:
    """Times are in cycles after the sequencer's order."""

    def __init__(self, plan: Plan, front: FrontPlan) -> None:
        self.column = Pyramid.LATENCY
        contrast, integral = contrast_latency(plan), integral_latency(plan)
        self.sums = self.column + max(integral, contrast - front.contrast_due)
        self.contrast_wait = self.sums + front.contrast_due - self.column - contrast
        self.integral_wait = self.sums - self.column - integral
        self.verdict = self.sums + front.latency
        self.survivor = self.verdict + Survivors.LATENCY
        self.stop = self.verdict + BRAKING

        # A window must be claimed before its page comes round, and a stopping scan turns once.
        width = plan.window.width
        columns = 1 << bits_for(max(width + front.latency + 1, (width + self.stop) // 2))
        self.paging = Paging(max(MIN_RING_DEPTH // columns, MIN_PAGES), columns)
