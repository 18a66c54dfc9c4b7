"""The C and CUDA kernel library. Each function takes an op's inputs and outputs, in order, and
describes a launch for all tensors that are like them."""

import contextlib
import ctypes
import functools
from collections.abc import Sequence
from typing import Any

import torch

from .. import _bindings as c
from .._library import FORMATS
from ._formats import RULES, WIDE, Layout
from ._launch import ALIGNMENT, Launch, Slot, library, slots

Tensors = Sequence[Any]

HAS_CUDA = hasattr(library, "mxc_cuda_cast")


def _tensor(slot: Slot | None, narrow: str = "", transposed: bool = False) -> Any:
    """`narrow` is its format unless its type is a wide one."""
    if slot is None:
        return c.mxc_tensor()
    matrix = slot.like if slot.like.dim() == 2 else slot.like[None]
    matrix = matrix.t() if transposed else matrix
    number = FORMATS[WIDE.get(matrix.dtype, narrow)]
    return c.mxc_tensor(slot.address, number, *matrix.shape, *matrix.stride())


def _floats(slot: Slot | None) -> Any:
    return slot and ctypes.cast(slot.address, ctypes.POINTER(ctypes.c_float))


def _refuse(problem: bytes | None) -> None:
    if problem:
        raise ValueError(problem.decode())


def _launch(like: Slot, name: str, *arguments: object) -> Launch:
    return Launch(like.like.device, f"mxc_{like.like.device.type}_{name}", *arguments)


def _on(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """What the library plans depends on the current GPU."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


@functools.cache
def _cublaslt(device: torch.device) -> ctypes.c_void_p:
    library.mxc_load_cublaslt.restype = ctypes.c_char_p
    if problem := library.mxc_load_cublaslt():
        raise RuntimeError(problem.decode())
    handle = ctypes.c_void_p()
    if library.cublasLtCreate(ctypes.byref(handle)):
        raise RuntimeError(f"cuBLASLt cannot start on {device}; call once before a graph capture")
    return handle


def cast(tensors: Tensors, format: str, rule: str, rowwise: bool, colwise: bool) -> Launch:
    x, data, data_col, scale, scale_col = slots(tensors)
    row = c.mxc_quantized(_tensor(data, format), _tensor(scale, "e8m0"))
    column = c.mxc_quantized(_tensor(data_col, format), _tensor(scale_col, "e8m0", transposed=True))
    outputs = row if rowwise else None, column if colwise else None
    return _launch(x, "cast", _tensor(x), RULES[rule], c.MXC_DEFAULT, *outputs)


def amax(tensors: Tensors) -> Launch:
    x, out = slots(tensors)
    return _launch(x, "amax", _tensor(x), c.MXC_DEFAULT, _floats(out))


def nvfp4_cast(tensors: Tensors) -> Launch:
    x, amax, data, scale = slots(tensors)
    out = c.mxc_quantized(_tensor(data, "e2m1"), _tensor(scale, "ue4m3"))
    return _launch(x, "nvfp4_cast", _tensor(x), _floats(amax), 1, c.MXC_DEFAULT, out)


def nvfp4_alpha(tensors: Tensors) -> Launch:
    a_amax, b_amax, out = slots(tensors)
    return _launch(out, "nvfp4_alpha", _floats(a_amax), _floats(b_amax), _floats(out))


def swizzle(tensors: Tensors, layout: Layout) -> Launch:
    scale, out = slots(tensors)
    return _launch(out, "swizzle", layout.number, _tensor(scale, "e8m0"), _tensor(out, "e8m0"))


def _scaled(data: Slot, scale: Slot | None, format: str, scaling: str) -> Any:
    if scale is None:
        return c.mxc_scaled(_tensor(data, format))
    scale_format, number = ("e8m0", c.MXC_MX) if scaling == "mx" else ("ue4m3", c.MXC_NVFP4)
    layout = c.MXC_BLOCKED if scale.like.dim() == 1 else c.MXC_PLAIN
    return c.mxc_scaled(_tensor(data, format), _tensor(scale, scale_format), number, layout)


def _weights(data: Slot, scale: Slot, format: str, scaling: str) -> Any:
    b = _scaled(data, scale, format, scaling)
    return c.mxc_quantized(b.data, b.scale, b.layout)


def repacked_shapes(
    b: torch.Tensor, b_scale: torch.Tensor, format: str, scaling: str
) -> list[tuple[int, int]]:
    """It looks only at shapes, so the tensors may be fake."""
    stand_ins = [
        Slot(ALIGNMENT, torch.empty(t.shape, dtype=torch.uint8, device="meta"))
        for t in (b, b_scale)
    ]
    out = c.mxc_quantized()
    if status := library.mxc_describe_repacked(
        _weights(stand_ins[0], stand_ins[1], format, scaling), 1, out
    ):
        raise ValueError(
            f"b and b_scale cannot be repacked: {library.mxc_status_text(status).decode()}"
        )
    return [(t.rows, t.cols) for t in (out.data, out.scale)]


def repack(tensors: Tensors, format: str, scaling: str) -> Launch:
    b, b_scale, data, scale = slots(tensors)
    out = _weights(data, scale, format, scaling)
    out.layout = c.MXC_REPACKED
    return _launch(b, "repack", _weights(b, b_scale, format, scaling), 1, out)


def product(
    tensors: Tensors, k: int, a_format: str, b_format: str, scaling: str, is_repacked: bool = False
) -> Any:
    """Also checks it. That reads no data, so it serves every device."""
    a, b, a_scale, b_scale, alpha, out = slots(tensors)
    call = c.mxc_gemm(
        *out.like.shape,
        k,
        a=_scaled(a, a_scale, a_format, scaling),
        b=_scaled(b, b_scale, b_format, scaling),
        d=c.mxc_scaled(_tensor(out)),
        alpha=_floats(alpha),
    )
    if is_repacked:
        call.b.layout = c.MXC_REPACKED
    _refuse(library.mxc_gemm_problem(call))
    return call


def gemm(device: torch.device, call: Any) -> Launch:
    name = f"mxc_{device.type}_gemm"
    with _on(device):
        arguments = (call, False) if device.type == "cpu" else (_cublaslt(device), call)
        workspace = getattr(library, f"{name}_workspace")(call)
    return Launch(device, name, *arguments, workspace=workspace)


def cublaslt_gemm(device: torch.device, call: Any, rank: int = 0) -> tuple[Launch | None, Any]:
    """Also gives cuBLASLt's choice. If there is no launch, that says why."""
    options, choice = c.mxc_cublaslt_options(rank=rank), c.mxc_cublaslt_choice()
    with _on(device):
        handle = _cublaslt(device)
        if library.mxc_cublaslt_choose(handle, call, options, choice) == c.MXC_UNSUPPORTED:
            return None, choice
        workspace = library.mxc_cublaslt_workspace(call)
    return Launch(device, "mxc_cublaslt_gemm", handle, call, options, workspace=workspace), choice


def proj_rope(tensors: Tensors, w_in_out: bool) -> Launch:
    device = tensors[0].device
    names = "x", "w", "cos", "sin", "x_scale", "w_scale", "data", "scale", "data_col", "scale_col"
    described = {
        name: _tensor(slot, "e8m0" if "scale" in name else "e4m3")
        for name, slot in zip(names, slots(tensors), strict=True)
    }
    call = c.mxc_proj_rope(w_in_out=w_in_out, **described)
    _refuse(library.mxc_proj_rope_problem(call))
    name = f"mxc_{device.type}_proj_rope"
    with _on(device):
        handle, unfused = ((), ()) if device.type == "cpu" else ((_cublaslt(device),), (False,))
        workspace = getattr(library, f"{name}_workspace")(call, *unfused)
    return Launch(device, name, *handle, call, False, workspace=workspace)
