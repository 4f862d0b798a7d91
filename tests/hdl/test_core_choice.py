"""Which core `generate` and `build --board` take, and what they say of it."""

import json

import pytest

from haarware.errors import CheckFailed, InputError
from haarware.firmware.boards import BOARDS, find_board
from haarware.firmware.circuit import board_baud, fitted_plan
from haarware.geometry import Size
from haarware.hdl.detector.generate import design_plan, generate, propose
from haarware.hdl.detector.scenes import busy_scene
from haarware.hdl.output.design import open_design
from support.networks import changed
from support.spots import SPOTS

ICE40, GW1N = "iCE40UP5K", "GW1NR-LV9QN88PC6/I5"


@pytest.mark.parametrize(
    ("device", "core"), [(ICE40, "compact"), (GW1N, "compact"), ("LFE5U-25F-6", "streaming")]
)
def test_a_device_gets_the_compact_core_only_if_it_must(haarware, device, core):
    request = "--size", "160x120", "--device", device, "--estimate", "--json"
    status, out, err = haarware("generate", "face-small", *request)
    report = json.loads(out)
    assert (status, report["core"]) == (0, core)
    assert ("so this is the compact core" in err) == ("capacity" in report) == (core == "compact")


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"unrolled": 1}, "only the streaming core takes --unrolled"),
        ({"lanes": 2, "engines": 2}, "takes --engines or --lanes"),
        ({"pixels_per_clock": 2}, "takes --pixels-per-clock"),
        ({"multipliers": 8}, "takes --multipliers"),
        ({"camera": {"clock_mhz": 1, "total": (170, 130)}}, "takes --camera-clock"),
        ({"fps": 5000}, r"compact core gives about [\d.]+ fps"),
        ({"device": ICE40, "boxes": True, "max_hits": 2**16}, "block RAMs of 30"),
        ({"core": "streaming", "device": ICE40}, "does not fit the iCE40UP5K(?!.*compact)"),
        ({"core": None, "device": ICE40, "unrolled": 8}, "does not fit the iCE40UP5K(?!.*compact)"),
        (
            {"core": None, "device": ICE40, "fps": 900},
            "does not fit .*; and the compact core gives",
        ),
        ({"core": "tiny"}, "'streaming' or 'compact'"),
    ],
)
def test_what_a_core_cannot_do_is_refused(request_, message):
    with pytest.raises(InputError, match=message):
        propose("face-small-cascade", (160, 120), **{"core": "compact", **request_})


def test_a_frame_too_large_for_the_spram_is_refused():
    with pytest.raises(InputError, match="block RAMs of 30"):
        propose("face-small", (640, 480), device=ICE40, core="compact")


@pytest.mark.parametrize("frame", [(1, 50), (2049, 1024), (8192, 8192)])
def test_no_compact_core_is_planned_for_a_frame_past_its_limits(frame):
    with pytest.raises(InputError, match="at least 2 pixels a side and at most 2,097,152 in all"):
        propose(changed(SPOTS, border=3), frame, core="compact")


def test_a_refusal_of_face_names_the_model_that_can_load_it():
    message = "on the iCE40UP5K, no frame .*; face-small can do it, and .* can then load face$"
    with pytest.raises(InputError, match=message):
        propose("face", (160, 120), device=ICE40)


def test_only_the_plain_portrait_is_allowed_more_work_for_a_network():
    def cycles(model, **request):
        return propose(model, (160, 120), core="compact", **request).report.cycles_per_frame

    samples = [busy_scene(Size(160, 120))]
    assert cycles("face") > 1.2 * cycles("face", samples=samples)
    assert cycles("face-cascade") == cycles("face-cascade", samples=samples)


def test_a_compact_folder_states_its_capacity_and_gives_its_plan_again(tmp_path):
    proposal = propose(SPOTS, (30, 20), core="compact", device=GW1N, lanes=1, boxes=True)
    proposal.write(tmp_path)
    design, capacity = open_design(tmp_path), proposal.estimate.plan.compact.capacity
    assert design_plan(design).compact.capacity == capacity
    assert design.report.capacity == capacity.limits()
    assert "| frame | 30x20 |" in (tmp_path / "haarware_detector.md").read_text()
    assert "load_t" not in design.verilog_path.read_text().split("endmodule")[0]


def test_a_report_that_names_no_core_is_of_a_streaming_one(tmp_path):
    report = generate(SPOTS, (8, 8), tmp_path).report.model_dump(exclude={"core", "spare_rams"})
    (tmp_path / "report.json").write_text(json.dumps(report))
    assert design_plan(open_design(tmp_path)).compact is None


@pytest.mark.parametrize(
    ("board", "core", "baud"),
    [
        ("icebreaker", "compact", 2_000_000),
        ("tang-nano-9k", "compact", 3_000_000),
        ("colorlight-i5", "streaming", 1_000_000),
    ],
)
def test_a_folder_for_no_device_is_fitted_to_a_small_board(board, core, baud):
    plan, board = propose("face-small", (160, 120)).estimate.plan, find_board(board)
    fitted = fitted_plan(plan, board)
    assert (fitted.options.core, fitted.options.load_ports) == (core, core == "compact")
    assert board_baud(board) == baud


def test_a_board_that_holds_neither_core_says_what_each_needs():
    plan = propose("face-small-cascade", (640, 480)).estimate.plan
    with pytest.raises(CheckFailed, match=r"streaming core needs .* compact core needs"):
        fitted_plan(plan, find_board("tang-nano-9k"))


def test_every_board_is_listed_with_something_that_fits(haarware):
    status, out, _ = haarware("boards", "--json")
    offers = {offer["board"]: offer for offer in json.loads(out)["boards"]}
    assert status == 0 and list(offers) == [board.name for board in BOARDS]
    assert [offers["ulx3s-85f"][key] for key in ("model", "frame")] == ["face", [640, 480]]
    assert offers["icebreaker"]["core"] == "compact"
    assert all(0 < o["frames_per_second"] < o["core_frames_per_second"] for o in offers.values())
