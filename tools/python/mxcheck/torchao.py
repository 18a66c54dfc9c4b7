"""torchao's casts as kernels, for `check(..., framework="torch")`."""

from typing import Any

import torch
from torchao.prototype.mx_formats import constants, mx_tensor, nvfp4_tensor
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.utils import to_blocked

from ._kernel import Case, Unsupported

_ELEMENTS = {
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "e2m3": constants.DTYPE_FP6_E2M3,
    "e3m2": constants.DTYPE_FP6_E3M2,
    "e2m1": torch.float4_e2m1fn_x2,
}


def _whole_blocks(x: Any, length: int) -> Any:
    if x.dtype == torch.float16:
        raise Unsupported("torchao takes bf16 and f32")
    if x.numel() == 0 or x.shape[1] % length:
        raise Unsupported(f"torchao takes whole blocks of {length}")
    return x.contiguous()


def _laid_out(scale: Any, case: Case) -> Any:
    if case["scales"] not in ("plain", "blocked"):
        raise Unsupported(f"torchao has no {case['scales']} layout")
    return to_blocked(scale) if case["scales"] == "blocked" else scale


def to_mx(x: Any, case: Case) -> list[Any]:
    """For `cast`. A column-wise cast is that of the transpose."""
    if case["fmt"] not in _ELEMENTS:
        raise Unsupported(f"torchao has no {case['fmt']}")
    outputs = []
    for axis in ("row", "col") if case["axis"] == "both" else (case["axis"],):
        lines = _whole_blocks(x if axis == "row" else x.t(), 32)
        scale, data = mx_tensor.to_mx(
            lines, _ELEMENTS[case["fmt"]], 32, ScaleCalculationMode(case["rule"])
        )
        scale = _laid_out(scale.reshape(len(lines), -1), case)
        outputs += (
            [data, scale]
            if axis == "row"
            else [data.t(), scale.t() if case["scales"] == "plain" else scale]
        )
    return outputs


def nvfp4_quantize(x: Any, amax: Any = None, *, case: Case) -> list[Any]:
    """For `nvfp4_cast`, with convention=torchao on a GPU and torchao-cpu on a CPU."""
    if case["block"] != "1x16":
        raise Unsupported("torchao has only 1x16 blocks")
    x = _whole_blocks(x, 16)
    computed = [x.abs().max().float()] if case.keys.get("amax") == "computed" else []
    amax = computed[0] if computed else amax
    tensor_scale = None if amax is None else nvfp4_tensor.per_tensor_amax_to_scale(amax.reshape(()))
    scale, data = nvfp4_tensor.nvfp4_quantize(x, 16, tensor_scale)
    return [data, _laid_out(scale.reshape(len(x), -1), case), *computed]
