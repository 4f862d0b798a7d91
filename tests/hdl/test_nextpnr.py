import pytest

from haarware.hdl.synthesis.nextpnr import hold_violations

PATH = """Warning: Hold/min time violation for clock 'posedge clk':
Info:       type curr  total name
Info:   clk-skew {skew:5.2f} {skew:5.2f} Net clk (44,16) -> (46,9)
Info:   clk-to-q  0.20 {launched:5.2f} Source number.Q
Info:       hold -0.12 {slack:5.2f} Source stumps.ADB12
"""


@pytest.mark.parametrize(("skew", "pins"), [(-0.05, []), (-0.5, ["stumps.ADB12"])])
def test_a_hold_path_fails_only_if_its_slack_is_negative(skew, pins):
    assert hold_violations(PATH.format(skew=skew, launched=skew + 0.2, slack=skew + 0.08)) == pins
