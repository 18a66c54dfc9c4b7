"""torch.ops.mxcheck.*: for each, the outputs that it makes and the plan that fills them."""

import importlib
from types import ModuleType

import torch
from torch import Tensor

from . import _native, _plain
from ._formats import (
    ELEMENTS,
    LAYOUTS,
    MX_BLOCK,
    NVFP4_BLOCK,
    RULES,
    WIDE,
    Operand,
    divide_up,
    look_up,
)
from ._native import Tensors
from ._planned import Fill, PlannedOp
from ._recipes import AUTO, DeviceError, choose_cast, choose_gemm, require_library

ROWWISE, COLWISE = 1, 2
E8M0, E4M3 = torch.float8_e8m0fnu, torch.float8_e4m3fn
SCALINGS = {"mx": E8M0, "nvfp4": E4M3}
_DTYPES = {name: dtype for dtype, name in WIDE.items()} | {
    name: element.dtype for name, element in ELEMENTS.items()
}
_NATIVE = ("cuda", "portable")


def _expect(
    name: str,
    tensor: Tensor | None,
    like: Tensor,
    dtypes: tuple[torch.dtype, ...],
    ranks: tuple[int, ...] = (2,),
) -> None:
    """The library sees only addresses, so these must be right before it is called."""
    if tensor is None:
        return
    if tensor.dtype not in dtypes:
        raise TypeError(f"{name} is {tensor.dtype}, not {' or '.join(map(str, dtypes))}")
    if tensor.device != like.device:
        raise ValueError(f"{name} is on {tensor.device}, not {like.device}")
    if not (tensor.dim() in ranks if ranks else tensor.numel() == 1):
        wanted = f"{' or '.join(map(str, ranks))} dimensions" if ranks else "one element"
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}, and must have {wanted}")


def _or_bytes(dtype: torch.dtype) -> tuple[torch.dtype, ...]:
    """float8 inputs may also come as bytes, which is the only way that opcheck can compare them."""
    return (dtype, torch.uint8) if dtype.is_floating_point and dtype.itemsize == 1 else (dtype,)


def _typed(tensor: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    return tensor.view(dtype) if tensor is not None and tensor.dtype == torch.uint8 else tensor


def _outside_autograd(fill: Fill) -> Fill:
    untracked: Fill = torch.no_grad()(fill)
    return untracked


def _in_python(kernel: str) -> ModuleType:
    return importlib.import_module("._triton", __package__) if kernel == "triton" else _plain


# `axes` comes first because DTensor's cache tells calls apart only from their first integer on.
def _new_cast(
    x: Tensor, axes: int, fmt: str, rule: str, kernel: str
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    _expect("x", x, x, tuple(WIDE))
    look_up(RULES, rule, "rule")
    if axes not in (ROWWISE, COLWISE, ROWWISE | COLWISE):
        raise ValueError("a cast is row-wise, column-wise or both")
    element, (rows, cols) = look_up(ELEMENTS, fmt, "fmt"), x.shape

    def new(axis: int, dtype: torch.dtype, *shape: int) -> Tensor:
        return x.new_empty(shape if axes & axis else (0,), dtype=dtype)

    return (
        new(ROWWISE, element.dtype, rows, divide_up(cols, element.per_byte)),
        new(COLWISE, element.dtype, cols, divide_up(rows, element.per_byte)).t(),
        new(ROWWISE, E8M0, rows, divide_up(cols, MX_BLOCK)),
        new(COLWISE, E8M0, divide_up(rows, MX_BLOCK), cols).t(),
    )


def _plan_cast(tensors: Tensors, axes: int, fmt: str, rule: str, kernel: str) -> Fill:
    kernel = choose_cast(kernel, "cast", tensors[0].device)
    if kernel in _NATIVE:
        return _native.cast(tensors, fmt, rule, bool(axes & ROWWISE), bool(axes & COLWISE))
    cast_rows = _in_python(kernel).cast_rows

    def fill(x: Tensor, data: Tensor, data_col: Tensor, scale: Tensor, scale_col: Tensor) -> None:
        if axes & ROWWISE:
            cast_rows(x, rule, Operand(data, scale, fmt))
        if axes & COLWISE:
            cast_rows(x.t(), rule, Operand(data_col.t(), scale_col, fmt))

    return _outside_autograd(fill)


def _new_amax(x: Tensor, kernel: str) -> Tensor:
    _expect("x", x, x, tuple(WIDE))
    return x.new_empty((), dtype=torch.float32)


def _plan_amax(tensors: Tensors, kernel: str) -> Fill:
    if choose_cast(kernel, "amax", tensors[0].device) in _NATIVE:
        return _native.amax(tensors)
    return _outside_autograd(_plain.amax)


def _new_nvfp4(x: Tensor, amax: Tensor | None, kernel: str) -> tuple[Tensor, Tensor]:
    _expect("x", x, x, tuple(WIDE))
    _expect("amax", amax, x, (torch.float32,), ())
    rows, cols = x.shape
    return x.new_empty(rows, divide_up(cols, 2), dtype=torch.uint8), x.new_empty(
        rows, divide_up(cols, NVFP4_BLOCK), dtype=E4M3
    )


def _plan_nvfp4(tensors: Tensors, kernel: str) -> Fill:
    kernel = choose_cast(kernel, "nvfp4_cast", tensors[0].device)
    if kernel in _NATIVE:
        return _native.nvfp4_cast(tensors)

    def fill(x: Tensor, amax: Tensor | None, data: Tensor, scale: Tensor) -> None:
        _in_python(kernel).nvfp4_cast(x, amax, Operand(data, scale, "e2m1"))

    return _outside_autograd(fill)


def _new_alpha(a_amax: Tensor, b_amax: Tensor) -> Tensor:
    _expect("a_amax", a_amax, a_amax, (torch.float32,), ())
    _expect("b_amax", b_amax, a_amax, (torch.float32,), ())
    return a_amax.new_empty(())


def _plan_alpha(tensors: Tensors) -> Fill:
    if choose_cast(AUTO, "nvfp4_alpha", tensors[0].device) in _NATIVE:
        return _native.nvfp4_alpha(tensors)

    def fill(a_amax: Tensor, b_amax: Tensor, out: Tensor) -> None:
        out.copy_(_plain.nvfp4_alpha(a_amax.reshape(()), b_amax.reshape(())))

    return _outside_autograd(fill)


def _new_tiles(scale: Tensor, layout: str, kernel: str) -> Tensor:
    _expect("scale", scale, scale, (E8M0, E4M3, torch.uint8))
    lines, blocks = look_up(LAYOUTS, layout, "layout").padded(*scale.shape)
    return scale.new_empty(lines * blocks)


def _plan_tiles(tensors: Tensors, layout: str, kernel: str) -> Fill:
    if choose_cast(kernel, "swizzle", tensors[0].device) in _NATIVE:
        return _native.swizzle(tensors, LAYOUTS[layout])
    return _outside_autograd(lambda scale, out: _plain.swizzle(scale, LAYOUTS[layout], out))


def _new_repacked(b: Tensor, b_scale: Tensor, fmt: str, scaling: str) -> tuple[Tensor, Tensor]:
    _expect("b", b, b, _or_bytes(look_up(ELEMENTS, fmt, "b_fmt").dtype))
    _expect("b_scale", b_scale, b, _or_bytes(look_up(SCALINGS, scaling, "scaling")), (1, 2))
    data, scale = _native.repacked_shapes(b, b_scale, fmt, scaling)
    return b.new_empty(data), b_scale.new_empty(scale)


def _plan_repacked(tensors: Tensors, fmt: str, scaling: str) -> Fill:
    require_library("repack", tensors[0].device)
    return _native.repack(tensors, fmt, scaling)


def _new_product(
    a: Tensor, b: Tensor, a_scale: Tensor | None, b_scale: Tensor | None, alpha: Tensor | None,
    k: int, a_fmt: str, b_fmt: str, scaling: str, out_dtype: torch.dtype, kernel: str,
    n: int | None = None,
) -> Tensor:  # fmt: skip
    """`n` is given only with a repacked b."""
    for name, data, scale, fmt in ("a", a, a_scale, a_fmt), ("b", b, b_scale, b_fmt):
        _expect(name, data, a, _or_bytes(look_up(_DTYPES, fmt, f"{name}_fmt")))
        _expect(f"{name}_scale", scale, a, _or_bytes(look_up(SCALINGS, scaling, "scaling")), (1, 2))
    _expect("alpha", alpha, a, (torch.float32,), ())
    out = a.new_empty(a.shape[0], b.shape[0] if n is None else n, dtype=out_dtype)
    _expect("out_dtype", out, a, tuple(WIDE))
    return out


def _tiled(tensors: Tensors) -> Tensors:
    a, b, *scales, alpha, out = tensors
    tiles = (s if s is None or s.dim() == 1 else swizzle(s, "blocked", "cuda") for s in scales)
    return a, b, *tiles, alpha, out


def _plan_product(
    tensors: Tensors,
    k: int, a_fmt: str, b_fmt: str, scaling: str, out_dtype: torch.dtype, kernel: str,
    n: int | None = None,
) -> Fill:  # fmt: skip
    device = tensors[0].device
    chosen = choose_gemm(kernel, device)
    call = _native.product(tensors, k, a_fmt, b_fmt, scaling, n is not None)
    if n is not None:
        if kernel in ("cublaslt", "torch"):
            raise ValueError(f"kernel {kernel} does not read repacked weights")
        require_library("gemm", device)
        return _native.gemm(device, call)
    if chosen == "cublaslt":
        tiled_call = _native.product(_tiled(tensors), k, a_fmt, b_fmt, scaling)
        launch, choice = _native.cublaslt_gemm(device, tiled_call)
        if launch:
            return lambda *tensors: launch(*_tiled(tensors))
        if kernel == "cublaslt":
            raise DeviceError(f"cuBLASLt cannot run this product: {choice.refusal.decode()}")
    if chosen != "torch":
        return _native.gemm(device, call)

    def fill(*tensors: Tensor) -> None:
        a, b, a_scale, b_scale, alpha, out = tensors
        left = Operand(_typed(a, _DTYPES[a_fmt]), _typed(a_scale, SCALINGS[scaling]), a_fmt)
        right = Operand(_typed(b, _DTYPES[b_fmt]), _typed(b_scale, SCALINGS[scaling]), b_fmt)
        _plain.gemm(left, right, k, alpha, out)

    return _outside_autograd(fill)


def _new_projection(
    x: Tensor, w: Tensor, cos: Tensor, sin: Tensor,
    x_scale: Tensor | None, w_scale: Tensor | None, w_in_out: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:  # fmt: skip
    for name, tensor in ("x", x), ("w", w):
        _expect(name, tensor, x, (torch.bfloat16, *_or_bytes(E4M3)))
    for name, tensor in ("cos", cos), ("sin", sin):
        _expect(name, tensor, x, (torch.bfloat16,))
    for name, scale in ("x_scale", x_scale), ("w_scale", w_scale):
        _expect(name, scale, x, _or_bytes(E8M0))
    tokens, features = x.shape[0], w.shape[1 if w_in_out else 0]
    return (
        x.new_empty(tokens, features, dtype=E4M3),
        x.new_empty(tokens, divide_up(features, MX_BLOCK), dtype=E8M0),
        x.new_empty(tokens, features, dtype=E4M3),
        x.new_empty(divide_up(tokens, MX_BLOCK), features, dtype=E8M0),
    )


def _plan_projection(tensors: Tensors, w_in_out: bool) -> Fill:
    require_library("proj_rope", tensors[0].device)
    return _native.proj_rope(tensors, w_in_out)


cast = PlannedOp("cast", 1, _new_cast, _plan_cast)
amax = PlannedOp("amax", 1, _new_amax, _plan_amax)
nvfp4_cast = PlannedOp("nvfp4_cast", 2, _new_nvfp4, _plan_nvfp4)
# An op, since compiled division is approximate.
nvfp4_alpha = PlannedOp("nvfp4_alpha", 2, _new_alpha, _plan_alpha)
swizzle = PlannedOp("swizzle", 1, _new_tiles, _plan_tiles)
repack = PlannedOp("repack", 2, _new_repacked, _plan_repacked)
gemm = PlannedOp("gemm", 5, _new_product, _plan_product)
proj_rope = PlannedOp("proj_rope", 6, _new_projection, _plan_projection)
