"""Unbounded proofs with Yosys and the ABC inside it."""

from haarware.hdl.tools import run_tool, wheel_command


def never_high(folder, script, prover="pdr"):
    """Whether the one output of the design that `script` leaves stays low for ever.

    Unknown values, and registers without an initial one, may be anything. None means undecided.
    """
    # The wheel runs ABC only inside the `abc` pass, which wants its own netlist back afterwards.
    (folder / "prove.abc").write_text(
        f"write_blif own.blif; read_aiger claim.aig; {prover}; write_status verdict;"
        " read_blif own.blif; strash; map\n"
    )
    script += "; setundef -anyseq; techmap; dffunmap; aigmap; opt_clean"
    script += "; write_aiger -zinit claim.aig; design -reset; read_verilog dummy.v; techmap"
    (folder / "dummy.v").write_text(
        "module dummy(input a, b, output c); assign c = a & b; endmodule"
    )
    run_tool(
        "yosys", [*wheel_command("yosys"), "-q", "-p", f"{script}; abc -script prove.abc"], folder
    )
    verdict = (folder / "verdict").read_text().split()[0]
    return {"snl_UNSAT": True, "snl_SAT": False}.get(verdict)
