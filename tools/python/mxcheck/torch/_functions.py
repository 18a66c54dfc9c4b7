"""The ops as callers see them: with defaults and an enum, and outside autograd."""

import torch
from torch import Tensor

from . import _ops
from ._formats import ELEMENTS, MX_BLOCK, WIDE, ScaleRule, divide_up
from ._recipes import AUTO

_NAMES = {**WIDE, torch.float8_e4m3fn: "e4m3", torch.float8_e5m2: "e5m2"}


def _rows(x: Tensor) -> Tensor:
    """The rows of a batch's matrices, one after another."""
    return x.flatten(0, -2) if x.dim() > 2 else x


def _batched(y: Tensor, like: Tensor) -> Tensor:
    return y.unflatten(0, like.shape[:-1]) if like.dim() > 2 else y


def _cast_batch(x: Tensor, axes: int, fmt: str, rule: str, kernel: str) -> list[Tensor]:
    *batch, rows, _ = x.shape
    if axes & _ops.COLWISE and rows % MX_BLOCK:
        # No block may span two matrices, and zeros change no scale.
        x = torch.nn.functional.pad(x, (0, 0, 0, -rows % MX_BLOCK))
    data, data_col, scale, scale_col = _ops.cast(_rows(x), axes, fmt, rule, kernel)
    if axes & _ops.ROWWISE:
        data, scale = (_batched(each, x)[..., :rows, :] for each in (data, scale))
    if axes & _ops.COLWISE:
        per_byte = ELEMENTS[fmt].per_byte
        data_col = data_col.unflatten(0, (*batch, x.shape[-2] // per_byte))
        data_col = data_col[..., : divide_up(rows, per_byte), :]
        scale_col = scale_col.unflatten(1, (*batch, x.shape[-2] // MX_BLOCK)).movedim(0, -2)
    return [data, data_col, scale, scale_col]


def cast(
    x: Tensor,
    fmt: str = "e4m3",
    rule: ScaleRule = ScaleRule.FLOOR,
    *,
    rowwise: bool = True,
    colwise: bool = False,
    kernel: str = AUTO,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """(data, data_col, scale, scale_col), as torchao's mxfp8_quantize_cuda lays them out."""
    if not isinstance(rule, ScaleRule):
        raise TypeError(f"rule is a ScaleRule, such as ScaleRule.RCEIL; not {rule!r}")
    axes = (_ops.ROWWISE if rowwise else 0) + (_ops.COLWISE if colwise else 0)
    op = _cast_batch if x.dim() > 2 else _ops.cast
    data, data_col, scale, scale_col = op(x, axes, fmt, rule.value, kernel)
    return data, data_col, scale, scale_col


def amax(x: Tensor, *, kernel: str = AUTO) -> Tensor:
    """The largest finite magnitude, in fp32."""
    return _ops.amax(_rows(x), kernel)


def nvfp4_cast(
    x: Tensor, amax: Tensor | None = None, *, kernel: str = AUTO
) -> tuple[Tensor, Tensor]:
    """(data, scale), row-wise. With an amax it has two levels."""
    data, scale = _ops.nvfp4_cast(_rows(x), amax, kernel)
    return _batched(data, x), _batched(scale, x)


def nvfp4_alpha(a_amax: Tensor, b_amax: Tensor) -> Tensor:
    """For the product of two casts with two levels."""
    return _ops.nvfp4_alpha(a_amax, b_amax)


def swizzle(scale: Tensor, layout: str = "blocked", *, kernel: str = AUTO) -> Tensor:
    """Lines by blocks, to flat tiles."""
    return _ops.swizzle(scale, layout, kernel)


def _format_of(name: str, data: Tensor, stated: str | None) -> str:
    if stated is None and data.dtype not in _NAMES:
        raise TypeError(f"{name} is {data.dtype}, so {name}_fmt must say what it holds")
    return stated or _NAMES[data.dtype]


def _scaling_of(*scales: Tensor | None) -> str:
    dtypes = [scale.dtype for scale in scales if scale is not None]
    if torch.uint8 in dtypes:
        raise TypeError("a scale must be float8_e8m0fnu for MX, or float8_e4m3fn for NVFP4")
    return "nvfp4" if torch.float8_e4m3fn in dtypes else "mx"


def repack(b: Tensor, b_scale: Tensor, *, b_fmt: str | None = None) -> tuple[Tensor, Tensor]:
    """(b, b_scale) as `gemm` reads them fastest. It knows such a b by its third dimension."""
    data, scale = _ops.repack(b, b_scale, _format_of("b", b, b_fmt), _scaling_of(b_scale))
    return data[None], scale


def gemm(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor | None,
    b_scale: Tensor | None,
    alpha: Tensor | None = None,
    *,
    a_fmt: str | None = None,
    b_fmt: str | None = None,
    n: int | None = None,
    k: int | None = None,
    out_dtype: torch.dtype = torch.bfloat16,
    kernel: str = AUTO,
) -> Tensor:
    """alpha * a (M x K) times b (N x K) transposed.

    `n` is needed only if b is repacked, and `k` only if FP4 has an odd one.
    """
    a_fmt, b_fmt = _format_of("a", a, a_fmt), _format_of("b", b, b_fmt)
    if (b.dim() == 3) != (n is not None):
        raise ValueError("b must have 2 dimensions, or come from `repack` and have its rows as `n`")
    if k is None and a_fmt != "e2m1":
        k = a.shape[-1]
    elif k is None:
        k = 2 * a.shape[-1] if b_fmt == "e2m1" or n is not None else b.shape[-1]
    scaling = _scaling_of(a_scale, b_scale)
    if a_scale is not None and a_scale.dim() > 2:
        if a_scale.shape[:-1] != a.shape[:-1]:
            raise ValueError(f"a has shape {tuple(a.shape)}, but a_scale {tuple(a_scale.shape)}")
        a_scale = _rows(a_scale)
    d = _ops.gemm(
        _rows(a), _rows(b), a_scale, b_scale, alpha,
        k, a_fmt, b_fmt, scaling, out_dtype, kernel, n,
    )  # fmt: skip
    return _batched(d, a)


def proj_rope(
    x: Tensor,
    w: Tensor,
    cos: Tensor,
    sin: Tensor,
    x_scale: Tensor | None = None,
    w_scale: Tensor | None = None,
    *,
    w_in_out: bool = False,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The fused projection's (data, scale, data_col, scale_col)."""
    data, scale, data_col, scale_col = _ops.proj_rope(x, w, cos, sin, x_scale, w_scale, w_in_out)
    return data, scale, data_col, scale_col
