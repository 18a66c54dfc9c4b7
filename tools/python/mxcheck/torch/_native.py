"""The C and CUDA kernel library, called on tensors."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

import torch

from .. import _bindings as c
from .._library import FORMATS, load
from ._formats import RULES, WIDE, Layout, Operand

_ALIGNMENT = 256
_NAMES = {**WIDE, torch.float8_e4m3fn: "e4m3", torch.float8_e8m0fnu: "e8m0"}
_FLOATS = ctypes.POINTER(ctypes.c_float)

library = load("libmxcheck_ops.so")
HAS_CUDA = hasattr(library, "mxc_cuda_cast")


def _tensor(tensor: torch.Tensor | None, format: str = "") -> Any:
    if tensor is None:
        return c.mxc_tensor()
    matrix = tensor if tensor.dim() == 2 else tensor[None]
    number = FORMATS[format or _NAMES[tensor.dtype]]
    return c.mxc_tensor(tensor.data_ptr(), number, *matrix.shape, *matrix.stride())


def _floats(tensor: torch.Tensor | None) -> Any:
    """Only the address is taken, so it may be on any device."""
    return None if tensor is None else _FLOATS(ctypes.c_float.from_address(tensor.data_ptr()))


def _refuse(problem: bytes | None) -> None:
    if problem:
        raise ValueError(problem.decode())


@contextlib.contextmanager
def _on(device: torch.device) -> Iterator[tuple[int, ...]]:
    """Gives a call's last arguments: on a GPU, the current stream."""
    if device.type == "cpu":
        yield ()
        return
    with torch.cuda.device(device):
        yield (torch.cuda.current_stream().cuda_stream,)


def _call(name: str, *arguments: object) -> None:
    status = getattr(library, name)(*arguments)
    if status:
        raise RuntimeError(f"{name}: {library.mxc_status_text(status).decode()}")


def _run(device: torch.device, name: str, *arguments: object) -> None:
    with _on(device) as stream:
        _call(f"mxc_{device.type}_{name}", *arguments, *stream)


@contextlib.contextmanager
def _workspace(device: torch.device, name: str, *arguments: object) -> Iterator[int]:
    size = getattr(library, f"{name}_workspace")(*arguments)
    memory = torch.empty(size + _ALIGNMENT, dtype=torch.uint8, device=device)
    yield memory.data_ptr() + -memory.data_ptr() % _ALIGNMENT


@functools.cache
def _cublaslt(device: torch.device) -> ctypes.c_void_p:
    library.mxc_load_cublaslt.restype = ctypes.c_char_p
    if problem := library.mxc_load_cublaslt():
        raise RuntimeError(problem.decode())
    handle = ctypes.c_void_p()
    if library.cublasLtCreate(ctypes.byref(handle)):
        raise RuntimeError(f"cuBLASLt cannot start on {device}; call once before a graph capture")
    return handle


def cast(
    x: torch.Tensor, format: str, rule: str, row: Operand | None, column: Operand | None
) -> None:
    outputs = (
        out and c.mxc_quantized(_tensor(out.data, format), _tensor(out.scale))
        for out in (row, column)
    )
    _run(x.device, "cast", _tensor(x), RULES[rule], c.MXC_DEFAULT, *outputs)


def amax(x: torch.Tensor, out: torch.Tensor) -> None:
    _run(x.device, "amax", _tensor(x), c.MXC_DEFAULT, _floats(out))


def nvfp4_cast(x: torch.Tensor, amax: torch.Tensor | None, out: Operand) -> None:
    result = c.mxc_quantized(_tensor(out.data, "e2m1"), _tensor(out.scale, "ue4m3"))
    _run(x.device, "nvfp4_cast", _tensor(x), _floats(amax), 1, c.MXC_DEFAULT, result)


def swizzle(scale: torch.Tensor, layout: Layout, out: torch.Tensor) -> None:
    _run(scale.device, "swizzle", layout.number, _tensor(scale, "e8m0"), _tensor(out, "e8m0"))


def _scaled(operand: Operand) -> Any:
    data = _tensor(operand.data, operand.format)
    if operand.scale is None:
        return c.mxc_scaled(data)
    format, scaling = ("e8m0", c.MXC_MX) if operand.is_mx else ("ue4m3", c.MXC_NVFP4)
    layout = c.MXC_BLOCKED if operand.scale.dim() == 1 else c.MXC_PLAIN
    return c.mxc_scaled(data, _tensor(operand.scale, format), scaling, layout)


def _product(a: Operand, b: Operand, k: int, alpha: torch.Tensor | None, out: torch.Tensor) -> Any:
    m, n = out.shape
    d = c.mxc_scaled(_tensor(out))
    return c.mxc_gemm(m=m, n=n, k=k, a=_scaled(a), b=_scaled(b), d=d, alpha=_floats(alpha))


def check_gemm(
    a: Operand, b: Operand, k: int, alpha: torch.Tensor | None, out: torch.Tensor
) -> None:
    """Reads no data, so it serves every device."""
    _refuse(library.mxc_gemm_problem(_product(a, b, k, alpha, out)))


def gemm(a: Operand, b: Operand, k: int, alpha: torch.Tensor | None, out: torch.Tensor) -> None:
    call, name = _product(a, b, k, alpha, out), f"mxc_{out.device.type}_gemm"
    with _on(out.device) as stream, _workspace(out.device, name, call) as workspace:
        arguments = (_cublaslt(out.device), call) if stream else (call, False)
        _call(name, *arguments, workspace, *stream)


def cublaslt_gemm(
    a: Operand, b: Operand, k: int, alpha: torch.Tensor | None, out: torch.Tensor
) -> str | None:
    """Returns why cuBLASLt has no algorithm for it, if so."""
    call = _product(a, b, k, alpha, out)
    options, choice = c.mxc_cublaslt_options(), c.mxc_cublaslt_choice()
    with _on(out.device) as stream:
        handle = _cublaslt(out.device)
        if library.mxc_cublaslt_choose(handle, call, options, choice) == c.MXC_UNSUPPORTED:
            return str(choice.refusal.decode())
        with _workspace(out.device, "mxc_cublaslt", call) as workspace:
            _call("mxc_cublaslt_gemm", handle, call, options, workspace, *stream)
    return None


def proj_rope(
    inputs: tuple[torch.Tensor | None, ...], w_in_out: bool, outputs: tuple[torch.Tensor, ...]
) -> None:
    device = outputs[0].device
    names = "x", "w", "x_scale", "w_scale", "cos", "sin", "data", "scale", "data_col", "scale_col"
    tensors = dict(zip(names, map(_tensor, (*inputs, *outputs)), strict=True))
    call = c.mxc_proj_rope(w_in_out=w_in_out, **tensors)
    _refuse(library.mxc_proj_rope_problem(call))
    name = f"mxc_{device.type}_proj_rope"
    with _on(device) as stream:
        handle, unfused = ((_cublaslt(device),), (False,)) if stream else ((), ())
        with _workspace(device, name, call, *unfused) as workspace:
            _call(name, *handle, call, False, workspace, *stream)
