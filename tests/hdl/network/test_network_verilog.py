"""A network of the size of `face`, as Verilog, from a random initial state."""

import numpy as np

from haarware.hdl.output.verilog import to_verilog
from haarware.sim.streams import BeatFlag, Conditions
from support.network_bench import expected_hits, plan_for, random_proposal
from support.network_verilog import (
    NetworkTop,
    face_sized_model,
    flagged,
    frame_beats,
    run_verilog,
)


def test_hits_are_exact_with_stalls_and_after_a_reset_at_any_time():
    rng = np.random.default_rng(1)
    model = face_sized_model(rng)
    plan = plan_for(model)
    verilog = to_verilog(NetworkTop(plan), "top").encode()
    proposals = [random_proposal(rng, model) for _ in range(24)]
    beats, wanted = frame_beats(plan, model, proposals), expected_hits(model, proposals)
    assert 4 < len(wanted) < len(proposals)
    found, _ = run_verilog(verilog, plan, [beats] * 2, 2, Conditions(0.3, 0.3))
    assert found == [wanted] * 2

    short, wanted = frame_beats(plan, model, proposals[:4]), expected_hits(model, proposals[:4])
    drain = flagged(BeatFlag.IDLE).repeat(5 * sum(plan.stage_cycles), axis=0)
    cuts = [(int(rng.integers(len(short))), int(rng.integers(4000))) for _ in range(12)]
    stimulus = [
        part
        for sent, wait in cuts
        for part in (short[:sent], drain[:wait], flagged(BeatFlag.RESET), short, drain)
    ]
    assert wanted and run_verilog(verilog, plan, stimulus, len(cuts))[0] == [wanted] * len(cuts)
