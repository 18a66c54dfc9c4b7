"""A linear layer whose three products all take quantized operands."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._formats import look_up
from ._functions import amax, cast, gemm, nvfp4_alpha, nvfp4_cast
from ._recipes import RECIPES
from ._replay import Replayed, Results

DEFAULT_RECIPE = "mxfp8_cublas_rceil"


class Quantized(NamedTuple):
    """A matrix with its blocks along its rows."""

    data: Tensor | None = None
    scale: Tensor | None = None
    amax: Tensor | None = None


class Method(NamedTuple):
    recipe: str
    cast_kernel: str | None = None
    gemm_kernel: str | None = None

    def quantize(self, x: Tensor, rowwise: bool, colwise: bool) -> tuple[Quantized, Quantized]:
        """The casts of x and of its transpose."""
        recipe, kernel = RECIPES[self.recipe], self.cast_kernel or self.recipe
        if recipe.rule is None:
            top = amax(x, kernel=kernel)
            return (
                Quantized(*nvfp4_cast(x, top, kernel=kernel), top) if rowwise else Quantized(),
                Quantized(*nvfp4_cast(x.t(), top, kernel=kernel), top) if colwise else Quantized(),
            )
        data, data_col, scale, scale_col = cast(
            x, recipe.format, recipe.rule, rowwise=rowwise, colwise=colwise, kernel=kernel
        )
        return Quantized(data, scale), Quantized(data_col.t(), scale_col)

    def multiply(self, a: Quantized, b: Quantized, k: int, dtype: torch.dtype) -> Tensor:
        format = RECIPES[self.recipe].format
        alpha = None if a.amax is None else nvfp4_alpha(a.amax, b.amax)
        return gemm(
            a.data,
            b.data,
            a.scale,
            b.scale,
            alpha,
            a_fmt=format,
            b_fmt=format,
            k=k,
            out_dtype=dtype,
            kernel=self.gemm_kernel or self.recipe,
        )


@Replayed
def _forward(tensors: tuple[Tensor, ...], method: Method, needs: tuple[bool, bool]) -> Results:
    """y, and the casts for the backward pass. For MX, one read of a tensor makes both casts."""
    (x, w), (needs_dx, needs_dw) = tensors, needs
    x_rows, x_columns = method.quantize(x, True, needs_dw)
    w_rows, w_columns = method.quantize(w, True, needs_dx)
    return method.multiply(x_rows, w_rows, x.shape[1], x.dtype), *x_columns, *w_columns


@Replayed
def _backward(
    tensors: tuple[Tensor, ...],
    method: Method,
    needs: tuple[bool, bool],
    dtypes: tuple[torch.dtype, torch.dtype],
) -> Results:
    grad, x_columns, w_columns = tensors[0], Quantized(*tensors[1:4]), Quantized(*tensors[4:])
    needs_dx, needs_dw = needs
    rows, columns = method.quantize(grad, needs_dx, needs_dw)
    dx = method.multiply(rows, w_columns, grad.shape[1], dtypes[0]) if needs_dx else None
    dw = method.multiply(columns, x_columns, grad.shape[0], dtypes[1]) if needs_dw else None
    return dx, dw


class _Linear(torch.autograd.Function):
    """Only casts are kept for the backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, w: Tensor, method: Method, needs: tuple[bool, bool]) -> Any:
        y, *casts = _forward((x, w), method, needs)
        ctx.options = method, needs, (x.dtype, w.dtype)
        ctx.save_for_backward(*casts)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *_backward((grad, *ctx.saved_tensors), *ctx.options), None, None


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    recipe: str = DEFAULT_RECIPE,
    *,
    cast_kernel: str | None = None,
    gemm_kernel: str | None = None,
) -> Tensor:
    """As torch.nn.functional.linear. The bias is added afterwards, unquantized."""
    look_up(RECIPES, recipe, "recipe")
    if weight.dim() != 2 or x.shape[-1] != weight.shape[1]:
        raise ValueError(
            f"x of shape {tuple(x.shape)} does not suit a weight of shape {tuple(weight.shape)}"
        )
    if torch.is_autocast_enabled(x.device.type):
        dtype = torch.get_autocast_dtype(x.device.type)
        x, weight = x.to(dtype), weight.to(dtype)
    tracked = torch.is_grad_enabled()
    needs = tracked and x.requires_grad, tracked and weight.requires_grad
    method = Method(recipe, cast_kernel, gemm_kernel)
    if x.dim() == 2:
        y = _Linear.apply(x, weight, method, needs)
    else:
        rows = x.flatten(0, -2) if x.dim() > 1 else x[None]
        y = _Linear.apply(rows, weight, method, needs).reshape(*x.shape[:-1], weight.shape[0])
    return y if bias is None else y + bias.to(y.dtype)


class MXLinear(torch.nn.Linear):
    """A torch.nn.Linear, with the same parameters and state dict, that works under a recipe."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        *,
        recipe: str = DEFAULT_RECIPE,
        cast_kernel: str | None = None,
        gemm_kernel: str | None = None,
    ) -> None:
        look_up(RECIPES, recipe, "recipe")
        super().__init__(in_features, out_features, bias, device, dtype)
        self.recipe, self.cast_kernel, self.gemm_kernel = recipe, cast_kernel, gemm_kernel

    def forward(self, input: Tensor) -> Tensor:
        return linear(
            input,
            self.weight,
            self.bias,
            self.recipe,
            cast_kernel=self.cast_kernel,
            gemm_kernel=self.gemm_kernel,
        )

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, recipe={self.recipe}"


def convert(
    model: torch.nn.Module,
    recipe: str = DEFAULT_RECIPE,
    *,
    only: Callable[[str], bool] = lambda name: True,
    cast_kernel: str | None = None,
    gemm_kernel: str | None = None,
) -> torch.nn.Module:
    """Makes each plain Linear whose name `only` accepts an MXLinear, in place.

    It stays the same object, so tied weights, hooks and an optimizer still refer to it.
    """
    look_up(RECIPES, recipe, "recipe")
    for name, layer in model.named_modules():
        if type(layer) in (torch.nn.Linear, MXLinear) and only(name):
            layer.__class__ = MXLinear
            layer.recipe, layer.cast_kernel, layer.gemm_kernel = recipe, cast_kernel, gemm_kernel
    return model
