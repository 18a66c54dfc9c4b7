"""The recipes that `mxcheck list` shows, and which kernels a device can run."""

import functools
import importlib.util
import itertools
import os
from dataclasses import dataclass

import torch

from .._library import FORMAT_NAMES
from ._formats import ScaleRule, look_up
from ._launch import library
from ._native import HAS_CUDA

AUTO = "auto"


class DeviceError(RuntimeError):
    """The device cannot run a call. The message says what it needs."""


@dataclass(frozen=True)
class Choice:
    """The kernels for a recipe on a platform."""

    platform: str
    cast: str
    gemm: str
    why: str


@dataclass(frozen=True)
class Recipe:
    name: str
    format: str
    rule: ScaleRule | None
    """None for NVFP4."""
    choices: dict[str, Choice]
    """By platform."""


def _read_recipes() -> dict[str, Recipe]:
    platforms = [
        name.decode()
        for name in itertools.takewhile(bool, map(library.mxc_platform_name, itertools.count()))
    ]
    recipes = {}
    for entry in itertools.takewhile(bool, map(library.mxc_recipe_at, itertools.count())):
        choices = {}
        for index, platform in enumerate(platforms):
            on = library.mxc_recipe_on(entry, index).contents
            choices[platform] = Choice(
                platform, on.cast.decode(), on.gemm.decode(), on.why.decode()
            )
        name, rule = entry.contents.name.decode(), entry.contents.rule
        recipes[name] = Recipe(
            name,
            FORMAT_NAMES[entry.contents.format],
            ScaleRule(rule.decode()) if rule else None,
            choices,
        )
    return recipes


RECIPES = _read_recipes()


def platform_of(device: torch.device) -> str:
    if device.type == "cpu":
        return "cpu"
    if device.type != "cuda":
        raise DeviceError(f"mxcheck's ops need a CPU, or an NVIDIA or AMD GPU; not {device}")
    if torch.version.hip:
        return "rocm"
    capability = _capability(device)
    if not HAS_CUDA or capability < (7, 5):
        return "no-nvcc"
    return (
        "blackwell" if capability >= (10, 0) else "hopper" if capability >= (9, 0) else "older-cuda"
    )


@functools.cache
def _capability(device: torch.device) -> tuple[int, int]:
    major, minor = torch.cuda.get_device_capability(device)
    return major, minor


def resolve(recipe: str, device: torch.device | str) -> Choice:
    """The kernels that a recipe takes on a device, and why."""
    return look_up(RECIPES, recipe, "recipe").choices[platform_of(torch.device(device))]


def _need(kernel: str, platform: str) -> str | None:
    if kernel in ("cuda", "cublaslt") and platform in ("cpu", "rocm"):
        return "an NVIDIA GPU"
    if kernel in ("cuda", "cublaslt") and platform == "no-nvcc":
        return "compute capability 7.5 or later, and mxcheck installed where nvcc is found"
    if kernel == "cublaslt" and platform != "blackwell":
        return "block-scaled tensor cores: compute capability 10.0 or later"
    if kernel == "portable" and platform != "cpu":
        return "tensors on the CPU"
    if kernel == "triton" and not importlib.util.find_spec("triton"):
        return "the triton package"
    if kernel == "triton" and platform == "cpu" and os.environ.get("TRITON_INTERPRET") != "1":
        return "a GPU"
    return None


def _checked(kernel: str, op: str, offered: tuple[str, ...], device: torch.device) -> str:
    look_up(dict.fromkeys((AUTO, *offered)), kernel, f"the kernel of {op}")
    need = _need(kernel, platform_of(device))
    if need:
        raise DeviceError(f"the {kernel} kernel of {op} needs {need}; this call is on {device}")
    return kernel


def _automatic(kernel: str, device: torch.device) -> Choice | None:
    """A layer passes its recipe's name, so that the choice follows it from device to device."""
    recipe = "mxfp8_cublas" if kernel == AUTO else kernel
    return resolve(recipe, device) if recipe in RECIPES else None


def choose_cast(kernel: str, op: str, device: torch.device) -> str:
    choice = _automatic(kernel, device)
    return (
        choice.cast
        if choice
        else _checked(kernel, op, ("cuda", "triton", "torch", "portable"), device)
    )


def choose_gemm(kernel: str, device: torch.device) -> str:
    choice = _automatic(kernel, device)
    return (
        choice.gemm
        if choice
        else _checked(kernel, "gemm", ("cuda", "cublaslt", "torch", "portable"), device)
    )


def require_library(op: str, device: torch.device) -> None:
    kernel = "portable" if device.type == "cpu" else "cuda"
    _checked(kernel, op, (kernel,), device)
