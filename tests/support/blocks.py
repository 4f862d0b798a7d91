"""One block at a time, in Amaranth's own simulator."""

from amaranth import Module, Signal
from amaranth.hdl import Fragment
from amaranth.sim import Simulator

from haarware.hdl.targets.ecp5 import ECP5


def simulate(block, *benches):
    """Run async testbenches until all have ended. The ECP5's fabric folds delays into RAM."""
    m = Module()
    m.submodules.block = block
    m.d.sync += Signal().eq(1)
    simulator = Simulator(Fragment.get(m, ECP5.fabric))
    simulator.add_clock(1e-6)
    for bench in benches:
        simulator.add_testbench(bench)
    simulator.run()


def clocked(block, cycles, output, latency):
    """Set the ports that each of `cycles` names; give `output` `latency` cycles after each.

    After the last, `valid` ports are low.
    """
    seen = []

    async def bench(ctx):
        await ctx.tick()  # Shared carry chains work from the second cycle after a reset.
        for inputs in [*cycles, *[{}] * latency]:
            if hasattr(block, "valid"):
                ctx.set(block.valid, 0)
            for name, value in inputs.items():
                ctx.set(getattr(block, name), value)
            seen.append(ctx.get(output))
            await ctx.tick()

    simulate(block, bench)
    return seen[latency:]


def sender(port, payloads, rng):
    """A testbench that offers each payload to a stream, after a random pause."""

    async def bench(ctx):
        for payload in payloads:
            await ctx.tick().repeat(int(rng.integers(1, 4)))
            ctx.set(port.payload, payload)
            ctx.set(port.valid, 1)
            await tick_until(ctx, port.ready)
            ctx.set(port.valid, 0)

    return bench


def taker(port, taken, done, rng):
    """A testbench that appends a stream's payloads to `taken`, with stalls, until `done(taken)`."""

    async def bench(ctx):
        while not (taken and done(taken)):
            if pause := int(rng.integers(3)):
                await ctx.tick().repeat(pause)
            ctx.set(port.ready, 1)
            taken.extend(await tick_until(ctx, port.valid, port.payload))
            ctx.set(port.ready, 0)

    return bench


async def tick_until(ctx, condition, *sampled):
    """Like the simulator's `until`, but it gives up."""
    for _ in range(5000):
        _, _, met, *values = await ctx.tick().sample(condition, *sampled)
        if met:
            return values
    raise AssertionError("the block hangs")


def integral_columns(picture, bits):
    """For each column, the sums of rows 0 to `r` of all columns up to it."""
    return (picture.astype(int).cumsum(0).cumsum(1).T % 2**bits).tolist()
