"""The ops as kernels for `mxcheck.check`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._kernel import Case, Unsupported
from . import _functions as ops
from ._formats import ELEMENTS, WIDE, ScaleRule, look_up
from ._linear import Method, linear
from ._recipes import AUTO

_DTYPES = {name: dtype for dtype, name in WIDE.items()}
_SUPPORTED = {
    "convention": ("default",),
    "fmt": tuple(ELEMENTS),
    "a": (*_DTYPES, *ELEMENTS),
    "b": (*_DTYPES, *ELEMENTS),
    "out": tuple(_DTYPES),
    "scale": ("mx", "nvfp4"),
    "block": ("1x16",),
    "round": ("bf16",),
    "accum": ("declared",),
}


class _Kernel:
    """Each method takes an operation's inputs by name, and gives its outputs."""

    def __init__(self, kernel: str, wrap: Callable[[Any], Any]) -> None:
        self.kernel = kernel
        self.ops = {
            name: wrap(getattr(ops, name))
            for name in ("cast", "amax", "nvfp4_cast", "swizzle", "gemm", "proj_rope")
        }
        self.layer = wrap(linear)

    def _tiled(self, case: Case, scale: Tensor) -> Tensor:
        return scale if case["scales"] == "plain" else self.swizzle(case, scale)[0]

    def swizzle(self, case: Case, scale: Tensor) -> Sequence[Tensor]:
        return [self.ops["swizzle"](scale, case.keys.get("scales", "blocked"), kernel=self.kernel)]

    def cast(self, case: Case, x: Tensor) -> Sequence[Tensor]:
        rowwise, colwise = case["axis"] != "col", case["axis"] != "row"
        data, data_col, scale, scale_col = self.ops["cast"](
            x,
            case["fmt"],
            ScaleRule(case["rule"]),
            rowwise=rowwise,
            colwise=colwise,
            kernel=self.kernel,
        )
        outputs = [data, self._tiled(case, scale)] if rowwise else []
        return [*outputs, data_col, self._tiled(case, scale_col).t()] if colwise else outputs

    def nvfp4_cast(self, case: Case, x: Tensor, amax: Tensor | None = None) -> Sequence[Tensor]:
        computed = [self.ops["amax"](x, kernel=self.kernel)] if "amax" in case.outputs else []
        top = computed[0] if computed else None if amax is None else amax.float()
        data, scale = self.ops["nvfp4_cast"](x, top, kernel=self.kernel)
        return [data, self._tiled(case, scale), *computed]

    def gemm(self, case: Case, **inputs: Tensor) -> Sequence[Tensor]:
        if case["scales"] not in ("plain", "blocked"):
            raise Unsupported(f"the op has no scales={case['scales']}")
        tensors = map(inputs.get, ("a", "b", "a_scale", "b_scale", "alpha"))
        return [
            self.ops["gemm"](
                *tensors,
                a_fmt=case["a"],
                b_fmt=case["b"],
                k=case.shape[2],
                out_dtype=_DTYPES[case["out"]],
                kernel=self.kernel,
            )
        ]

    def proj_rope(self, case: Case, **inputs: Tensor) -> Sequence[Tensor]:
        return list(self.ops["proj_rope"](**inputs, w_in_out=case["w"] == "in_out"))

    def linear(self, case: Case, **inputs: Tensor) -> Sequence[Tensor]:
        """The result comes through autograd, with zeros for the tensor that has no part in it."""
        first, second = (inputs[name] for name in case.inputs[:2])
        m, n, _ = case.shape
        kernel = None if self.kernel == AUTO else self.kernel
        x = inputs.get("x", first.new_zeros(m, n)).detach().requires_grad_()
        w = inputs.get("w", first.new_zeros(m, n)).detach().requires_grad_()
        with torch.enable_grad():
            result = self.layer(x, w, None, case["recipe"], cast_kernel=kernel)
        if case["pass"] != "forward":
            result = torch.autograd.grad(result, (x, w), inputs["grad"])[case["pass"] == "wgrad"]
        method = Method(case["recipe"], kernel)
        a = method.quantize(first, True, True)[case["pass"] == "wgrad"]
        b = method.quantize(second, True, True)[case["pass"] != "forward"]
        return [a.data, a.scale, b.data, b.scale, result]


def as_kernel(*, kernel: str = AUTO, compiled: bool = False) -> Callable[..., Sequence[Tensor]]:
    """The op for each case's operation, for `check(..., framework="torch")`."""
    adapter = _Kernel(
        kernel, torch.compile(fullgraph=True, dynamic=True) if compiled else lambda op: op
    )
    operations = {
        name: getattr(adapter, name)
        for name in ("cast", "nvfp4_cast", "swizzle", "gemm", "proj_rope", "linear")
    }

    def run(*inputs: Tensor, case: Case) -> Sequence[Tensor]:
        for key, values in _SUPPORTED.items():
            if case.keys.get(key, values[0]) not in values:
                raise Unsupported(f"the op has no {key}={case[key]}")
        # Sizes of 0 and 1, and each kind of stride, need a graph of their own.
        with torch._dynamo.config.patch(recompile_limit=1000, accumulated_recompile_limit=10000):
            outputs: Sequence[Tensor] = look_up(operations, case.op, "the operation")(
                case, **dict(zip(case.inputs, inputs, strict=True))
            )
        return outputs

    run.__name__ = f"{kernel}{'_compiled' if compiled else ''}"
    return run
