"""Checks the column-wise MXFP8 op, and times it beside torch.compile of the same cast.

One baseline is torchao's to_mx, which must be installed; the other is written for this cast alone.
"""

import statistics
from collections.abc import Callable

import mxcheck
import mxcheck.torch as mx
import torch
from torchao.prototype.mx_formats.mx_tensor import to_mx

SIDE, ROUNDS, LAUNCHES = 16384, 11, 16
Cast = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def op(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    _, data, _, scale = mx.cast(x, rowwise=False, colwise=True)
    return data, scale


@torch.compile
def compiled_to_mx(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scale, data = to_mx(x.t().contiguous(), torch.float8_e4m3fn, 32)
    return data.t(), scale.reshape(len(data), -1)


@torch.compile
def compiled_minimal(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    blocks = x.t().contiguous().unflatten(1, (-1, 32)).float()
    amax = blocks.abs().amax(dim=2)
    byte = ((amax.view(torch.int32) >> 23) - 8).clamp(min=0)
    scaled = blocks * ((254 - byte) << 23).view(torch.float32)[..., None]
    data = scaled.clamp(-448, 448).to(torch.float8_e4m3fn).flatten(1)
    return data.t(), torch.where(amax.isfinite(), byte, 255).to(torch.uint8)


def microseconds(cast: Cast, x: torch.Tensor) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    cast(x)  # so that the GPU is busy when the clock starts
    start.record()
    for _ in range(LAUNCHES):
        cast(x)
    end.record()
    end.synchronize()
    return float(1000 * start.elapsed_time(end) / LAUNCHES)


def main() -> None:
    case = f"cast:axis=col,strides=dense,data=normal,shape={SIDE}x{SIDE}"
    result = mxcheck.check(mx.as_kernel(), case, framework="torch", device="cuda")
    assert result.passed, result.summary
    x = torch.randn(SIDE, SIDE, device="cuda").bfloat16()
    casts = (op, compiled_to_mx, compiled_minimal)
    for baseline in casts[1:]:
        for ours, theirs in zip(op(x), baseline(x), strict=True):
            assert torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8))
    rounds = [[microseconds(cast, x) for cast in casts] for _ in range(ROUNDS)]
    times = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print(f"on {torch.cuda.get_device_name()}")
    for cast, time in zip(casts, times, strict=True):
        print(f"{cast.__name__}: {time:.0f} us, {time / times[0]:.2f} times the op's")


if __name__ == "__main__":
    main()
