"""A column-wise MXFP8 cast in Triton: checked at L1, and then timed."""

import sys
from typing import Any

import mxcheck
import torch
import triton
import triton.language as tl

CONTRACT = "cast:in=bf16,fmt=e4m3,axis=col,order=col-major"


@triton.jit  # type: ignore[untyped-decorator]
def column_cast_kernel(
    x: tl.tensor, data: tl.tensor, scale: tl.tensor, rows: tl.tensor, cols: tl.tensor,
    x_row_step: tl.tensor, x_col_step: tl.tensor, data_col_step: tl.tensor,
    scale_row_step: tl.tensor, scale_col_step: tl.tensor,
    RCEIL: tl.constexpr, BLOCKS: tl.constexpr, COLS: tl.constexpr,
) -> None:  # fmt: skip
    # One grid dimension, since the others stop at 65535.
    tile, across = tl.program_id(0).to(tl.int64), tl.cdiv(cols, COLS)
    row = tile // across * (32 * BLOCKS) + tl.arange(0, 32 * BLOCKS)[:, None]
    col = tile % across * COLS + tl.arange(0, COLS)[None, :]
    inside = (row < rows) & (col < cols)
    values = tl.load(x + row * x_row_step + col * x_col_step, mask=inside, other=0.0)
    values = tl.reshape(values.to(tl.float32), (BLOCKS, 32, COLS))

    # Magnitudes order as their bits do, and as integers NaN is the largest.
    amax = tl.max(values.to(tl.int32, bitcast=True) & 0x7FFFFFFF, axis=1)
    # 448 is 1.75 * 2^8, so rceil steps up where the fraction is above 0.75.
    carry = 0x1FFFFF if RCEIL else 0
    byte = tl.maximum(((tl.minimum(amax, 0x7F7FFFFF) + carry) >> 23) - 8, 0)
    multiplier = ((254 - byte) << 23).to(tl.float32, bitcast=True)
    byte = tl.where(amax >= 0x7F800000, 255, byte)

    codes = (values * multiplier[:, None, :]).to(tl.float8e4nv)
    tl.store(data + row + col * data_col_step, tl.reshape(codes, (32 * BLOCKS, COLS)), mask=inside)
    block = tile // across * BLOCKS + tl.arange(0, BLOCKS)[:, None]
    has_scale = (block * 32 < rows) & (col < cols)
    places = scale + block * scale_row_step + col * scale_col_step
    tl.store(places, byte.to(tl.uint8), mask=has_scale)


def column_cast(x: Any, case: mxcheck.Case, out: tuple[Any, ...]) -> None:
    data, scale = out
    if x.numel() == 0:
        return
    blocks, cols = 4, 64
    tiles = triton.cdiv(x.shape[0], 32 * blocks) * triton.cdiv(x.shape[1], cols)
    column_cast_kernel[(tiles,)](
        x, data, scale.view(torch.uint8), *x.shape, *x.stride(), data.stride(1), *scale.stride(),
        RCEIL=case["rule"] == "rceil", BLOCKS=blocks, COLS=cols,
    )  # fmt: skip


@torch.compile  # type: ignore[untyped-decorator]
def _in_pytorch(x: Any, data: Any, scale: Any) -> None:
    blocks = x.t().reshape(x.shape[1], -1, 32).float()
    byte = ((blocks.abs().amax(dim=2).view(torch.int32) >> 23) - 8).clamp(min=0)
    scaled = blocks * ((254 - byte) << 23).view(torch.float32)[..., None]
    data.copy_(scaled.clamp(-448, 448).reshape(x.shape[1], -1).to(torch.float8_e4m3fn))
    scale.copy_(byte.t())


def compiled_cast(x: Any, out: tuple[Any, ...]) -> None:
    """The floor rule on finite data, for comparison."""
    _in_pytorch(x, out[0].t(), out[1].view(torch.uint8))


def main() -> None:
    for rule in ("floor", "rceil"):
        result = mxcheck.check(
            column_cast, f"{CONTRACT},rule={rule}", framework="torch", device="cuda"
        )
        print(result.summary)
        if not result.passed:
            sys.exit(1)
    for kernel in (column_cast, compiled_cast, None):
        print(mxcheck.bench(kernel, f"{CONTRACT},shape=16384x16384").splitlines()[-1])


if __name__ == "__main__":
    main()
