"""mxcheck's kernels as PyTorch custom ops, and a linear layer on them. See docs/pytorch.md."""

import torch

from ._conformance import as_kernel
from ._formats import ScaleRule
from ._functions import amax, cast, gemm, nvfp4_alpha, nvfp4_cast, proj_rope, repack, swizzle
from ._linear import MXLinear, convert, linear
from ._recipes import RECIPES, Choice, DeviceError, Recipe, resolve

if torch.distributed.is_available():
    from . import _sharding  # noqa: F401

__all__ = [
    "RECIPES",
    "Choice",
    "DeviceError",
    "MXLinear",
    "Recipe",
    "ScaleRule",
    "amax",
    "as_kernel",
    "cast",
    "convert",
    "gemm",
    "linear",
    "nvfp4_alpha",
    "nvfp4_cast",
    "proj_rope",
    "repack",
    "resolve",
    "swizzle",
]
