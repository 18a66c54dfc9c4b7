"""Hunts in PyTorch's bf16 and FP8 products on a GPU, and prints what each hunt found."""

import sys

import mxcheck
import torch

# The range of shapes over which docs/performance.md gives a hunt's speed.
SIZES = "M<=4096, N<=8192, K<=65536"


def mm(a: torch.Tensor, b: torch.Tensor, out: tuple[torch.Tensor]) -> None:
    torch.mm(a, b.T, out=out[0])


def scaled_mm(
    a: torch.Tensor, b: torch.Tensor, a_scale: torch.Tensor, b_scale: torch.Tensor
) -> torch.Tensor:
    return torch._scaled_mm(a, b.T, a_scale, b_scale, out_dtype=torch.bfloat16)


def hunt_mm(seconds: float, fail_fast: bool = False) -> mxcheck.Result:
    return mxcheck.hunt(
        mm,
        "gemm:a=bf16,out=bf16",
        seconds,
        framework="torch",
        device="cuda",
        sizes=SIZES,
        fail_fast=fail_fast,
    )


def hunt_scaled_mm(seconds: float, fail_fast: bool = False) -> mxcheck.Result:
    return mxcheck.hunt(
        scaled_mm,
        "gemm:a=e4m3,scale=scalar,out=bf16,accum=bits13,strides=dense",
        seconds,
        framework="torch",
        device="cuda",
        sizes=f"N%16, K%16, {SIZES}",
        fail_fast=fail_fast,
    )


if __name__ == "__main__":
    # By default cuBLAS may keep split-K sums in bf16, which is accum=bits23-bf16x4 or worse.
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    for hunt in hunt_mm, hunt_scaled_mm:
        print(hunt(float(sys.argv[1]) if sys.argv[1:] else 10))
