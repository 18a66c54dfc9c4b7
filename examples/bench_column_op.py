"""Checks the column-wise MXFP8 op, and times it beside torch.compile of the same cast."""

import statistics
from collections.abc import Callable

import mxcheck
import mxcheck.torch as mx
import torch

SIDE, ROUNDS, LAUNCHES = 16384, 11, 16
Cast = Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]


def op(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    _, data, _, scale = mx.cast(x, rowwise=False, colwise=True)
    return data, scale


@torch.compile
def compiled(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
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
    for ours, theirs in zip(op(x), compiled(x), strict=True):
        assert torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8))
    rounds = [[microseconds(cast, x) for cast in (op, compiled)] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"on {torch.cuda.get_device_name()}: the op {ours:.0f} us, torch.compile {theirs:.0f} us")
    print(f"{theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
