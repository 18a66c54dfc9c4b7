"""Times eager calls of the ops and of the layer, each in turn with PyTorch's own in bf16."""

import statistics
import time
from collections.abc import Callable

import mxcheck.torch as mx
import torch

ROUNDS = 5
Work = Callable[[], object]


def microseconds(work: Work, calls: int) -> float:
    """By the host's clock, so whichever of the host and the GPU is slower sets it."""
    work()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / calls


def compare(name: str, ours: Work, theirs: Work, calls: int) -> None:
    rounds = [(microseconds(ours, calls), microseconds(theirs, calls)) for _ in range(ROUNDS)]
    own, other = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{name}: {own:.1f} us, {own / other:.2f} times PyTorch's {other:.1f} us")


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.bfloat16)


def compare_ops() -> None:
    x, w = normal(64, 4096), normal(4096, 4096)
    (a, _, a_scale, _), (b, _, b_scale, _) = mx.cast(x), mx.cast(w)
    compare("cast of 64x4096", lambda: mx.cast(x), lambda: x.to(torch.float8_e4m3fn), 500)
    compare("product 64x4096x4096", lambda: mx.gemm(a, b, a_scale, b_scale), lambda: x @ w.T, 500)


def compare_layers(recipe: str, tokens: int, inputs: int, outputs: int, calls: int) -> None:
    x, w = normal(tokens, inputs).requires_grad_(), normal(outputs, inputs).requires_grad_()
    grad = normal(tokens, outputs)
    compare(
        f"{recipe} layer, {tokens} tokens, {inputs} to {outputs}",
        lambda: torch.autograd.grad(mx.linear(x, w, recipe=recipe), (x, w), grad),
        lambda: torch.autograd.grad(torch.nn.functional.linear(x, w), (x, w), grad),
        calls,
    )


def main() -> None:
    print(f"on {torch.cuda.get_device_name()}")
    compare_ops()
    for recipe in "mxfp8_cublas_rceil", "nvfp4":
        compare_layers(recipe, 2048, 1024, 4096, 50)
        compare_layers(recipe, 8192, 4096, 14336, 8)


if __name__ == "__main__":
    main()
