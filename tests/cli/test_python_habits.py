"""The convention that habits writes is one that the kernel passes under, bit for bit."""

import mxcheck
import numpy as np
import pytest
from numpy_quantizers import SMALL, F, Quantizer, modelopt_scale, to_bf16, vllm_scale

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

KERNELS = {
    "MX ties": ("mxfp4", Quantizer("e2m1", "toward-zero").mx, "ties: toward-zero"),
    "a floor on amax": ("fp8_cast", Quantizer(scale=vllm_scale).fp8, "element: x/s"),
    "an odd floor on the scale": (
        "fp8_cast:group=64",
        Quantizer(ties="away", scale=lambda a: np.maximum(a * (F(1) / F(448)), F(3e-6))).fp8,
        "min_scale: 3e-06",
    ),
    "a bf16 scale": (
        "fp8_cast",
        Quantizer(scale=lambda a: to_bf16(vllm_scale(a))).fp8,
        "scale: bf16(a/M)",
    ),
    "NVFP4's order": ("nvfp4", Quantizer("e2m1", scale=modelopt_scale).nvfp4, "scale: a/(6*S)"),
}


@pytest.mark.parametrize("name", KERNELS)
def test_the_file_passes_l1(tmp_path, name):
    case, kernel, line = KERNELS[name]
    case += f"{',' if ':' in case else ':'}in=f32,domain=ordinary"
    file = tmp_path / "mine.yaml"
    found = mxcheck.habits(kernel, case, out=file)
    assert (found["misfit"], found["convention"]) == ("", file.read_text())
    assert line in found["convention"]
    assert mxcheck.check(kernel, case, sizes=SMALL, fail_fast=True).outcome == "FAIL"
    for contract in f"{case},convention={file}", found["contract"]:
        result = mxcheck.check(kernel, contract, sizes=SMALL)
        assert result.passed, result
    with pytest.raises(mxcheck.UsageError, match="may have been edited"):
        mxcheck.habits(kernel, case, out=file)


def test_a_fault_is_no_habit():
    kernel = Quantizer(scale=lambda amax: amax / F(448)).fp8
    found = mxcheck.habits(kernel, "fp8_cast:in=f32,domain=ordinary")
    assert "in a block whose amax is 0" in found["misfit"]
    assert mxcheck.check(kernel, found["contract"], sizes=SMALL).summary.startswith("NaN or Inf")
