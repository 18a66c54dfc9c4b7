"""PyTorch's operators that compute, as exact expressions. The writer adds each one's rounding.

Each function takes the result's Value, which has no text yet, and then the operator's arguments.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from .attention import attend, scaled_dot_product_attention
from .values import Inexpressible, Value, call, rounded

# Their operands are first brought to one type.
_TEMPLATES = {
    "abs": "abs({0})",
    "neg": "-{0}",
    "sign": "sign({0})",
    "mul": "{0} * {1}",
    "true_divide": "{0} / {1}",
    "reciprocal": "1.0 / {0}",
    "floor_divide": "{0} // {1}",
    "remainder": "{0} % {1}",
    "fmod": "sign({0}) * (abs({0}) % abs({1}))",
    "sqrt": "sqrt({0})",
    "exp": "exp({0})",
    "exp2": "exp2({0})",
    "ldexp": "{0} * exp2({1})",
    "expm1": "exp({0}) - 1",
    "log": "log({0})",
    "log2": "log2({0})",
    "log10": "log({0}) / 2.302585092994046",
    "log1p": "log(1 + {0})",
    "sin": "sin({0})",
    "cos": "cos({0})",
    "tan": "sin({0}) / cos({0})",
    "sinh": "(exp({0}) - exp(-{0})) / 2",
    "cosh": "(exp({0}) + exp(-{0})) / 2",
    "tanh": "tanh({0})",
    "erf": "erf({0})",
    "erfc": "1 - erf({0})",
    "sigmoid": "sigmoid({0})",
    "silu": "silu({0})",
    "relu": "relu({0})",
    "floor": "floor({0})",
    "ceil": "ceil({0})",
    "trunc": "trunc({0})",
    "maximum": "max({0}, {1})",
    "minimum": "min({0}, {1})",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "isnan": "(abs({0}) <= inf) == 0",
    "signbit": "encode({0}, f32) >> 31",
    "copysign": "where(encode({1}, f32) >> 31, -abs({0}), abs({0}))",
    "isinf": "abs({0}) == inf",
    "logical_not": "{0} == 0",
    "logical_and": "({0} != 0) & ({1} != 0)",
    "logical_or": "({0} != 0) | ({1} != 0)",
    "logical_xor": "({0} != 0) ^ ({1} != 0)",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "bitwise_left_shift": "{0} << {1}",
    "__lshift__": "{0} << {1}",
    "bitwise_right_shift": "{0} >> {1}",
    "__rshift__": "{0} >> {1}",
}
COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
# Each result is one that the type holds.
EXACT = (
    COMPARISONS
    | {"neg", "abs", "sign", "relu", "floor", "ceil", "trunc", "round", "where", "hardtanh"}
    | {"signbit", "copysign", "argmax", "argmin", "bucketize", "frexp"}
    | {"maximum", "minimum", "clamp", "amax", "amin", "max", "min", "any", "all"}
    | {name for name in _TEMPLATES if name.startswith(("is", "logical", "bitwise", "__rshift"))}
) - {"bitwise_left_shift"}
# These have no answer for a negative operand.
NEED_POSITIVE = {"sqrt", "rsqrt", "log", "log2", "log10"}


def _scaled(factor: Any, term: object) -> str:
    return format(term) if factor in (1, "(1)", "(1.0)") else f"({factor} * {term})"


def _is_16_bit(result: Value) -> bool:
    return result.dtype in (torch.bfloat16, torch.float16)


def _sum(sign: str) -> Callable[..., str]:
    """On a CPU, PyTorch may round the second term once it is scaled."""

    def add(result: Value, a: Any, b: Any, alpha: Any = 1) -> str:
        term = _scaled(alpha, b)
        is_rounded = alpha != 1 and _is_16_bit(result) and result.is_on_cpu
        return f"{a} {sign} {rounded(term, result.dtype, False) if is_rounded else term}"

    return add


def _divide(result: Value, a: Any, b: Any, rounding_mode: str | None = None) -> str:
    if rounding_mode is None:
        return f"{a} / {b}"
    if rounding_mode == "floor":
        return f"{a} // {b}"
    return f"sign({a}) * sign({b}) * (abs({a}) // abs({b}))"


def _power(result: Value, base: Any, exponent: Any) -> str:
    """In a 16-bit type, PyTorch rounds the square or the root that it makes a power from."""
    if base == 2:
        return f"exp2({exponent})"
    if exponent in (3, -2) and _is_16_bit(result):
        square = rounded(f"{base} ** 2", result.dtype, False)
        return f"{square} * {base}" if exponent == 3 else f"1.0 / {square}"
    if exponent == -0.5 and _is_16_bit(result) and result.is_on_cpu:
        return f"1.0 / {rounded(f'sqrt({base})', result.dtype, False)}"
    return f"rsqrt({base})" if exponent == -0.5 else f"({base}) ** {exponent}"


def _round(result: Value, x: Value, decimals: int = 0) -> str:
    if decimals:
        raise Inexpressible("rounding to decimals")
    return f"rint({x})"


def _clamp(result: Value, x: Value, min: Any = None, max: Any = None) -> str:
    text = format(x) if min is None else call("max", x, min)
    return text if max is None else call("min", text, max)


def _axes(x: Value, dim: int | Sequence[int] | None) -> list[int]:
    dims = [dim] if isinstance(dim, int) else dim or range(x.rank)
    return sorted({x.axis(each) for each in dims}) if x.rank else []


def _folded(function: str, text: object, axes: list[int]) -> str:
    """Over each run of neighbouring axes in turn."""
    for first in (axis for axis in axes if axis - 1 not in axes):
        last = next(axis for axis in axes if axis >= first and axis + 1 not in axes)
        text = call(function, text, *dict.fromkeys([first, last]))
    return format(text)


def _dropped(result: Value, x: Value, text: str) -> str:
    """A fold keeps its axes, and PyTorch's may not."""
    return text if result.rank == x.rank else call("reshape", text, *result.shape)


def _reduction(function: str, before: str = "{}", after: str = "{}") -> Callable[..., str]:
    def fold(result: Value, x: Value, dim: Any = None, keepdim: bool = False, **_: Any) -> str:
        folded = _folded(function, before.format(x), _axes(x, dim))
        return _dropped(result, x, after.format(folded))

    return fold


_amax, _amin = _reduction("amax"), _reduction("amax", "-{}", "-{}")


_argmax, _argmin = _reduction("argmax"), _reduction("argmax", "-{}")


def _extreme(fold: Callable[..., str], place: Callable[..., str]) -> Callable[..., Any]:
    """Along a dimension it also gives the places."""

    def extreme(result: Any, x: Value, dim: int | None = None, keepdim: bool = False) -> Any:
        return (
            fold(result, x) if dim is None else [each(result[0], x, dim) for each in (fold, place)]
        )

    return extreme


def _bucketize(result: Value, x: Value, limits: Value, right: bool = False, **_: Any) -> str:
    is_passed = f"{limits} {'<=' if right else '<'} {call('reshape', x, *x.shape, 1)}"
    return call("reshape", call("sum", is_passed, -1), *x.shape)


def _frexp(results: Any, x: Value) -> list[str]:
    """The field of the exponent says too little of a subnormal, NaN or Inf."""
    field = f"(encode(abs({x}), f32) >> 23)"
    exponent = f"round(where({x} == 0, 0, where({field} % 255, {field} - 126, anything)), int32)"
    return [f"{x} * exp2(-{exponent})", exponent]


def _variance(result: Value, x: Value, dim: Any = None, correction: Any = None, **_: Any) -> str:
    axes = _axes(x, dim)
    squares = f"({x} - {_folded('mean', x, axes)}) ** 2"
    if correction == 0:
        return _dropped(result, x, _folded("mean", squares, axes))
    count = " * ".join(x.shape[axis] for axis in axes) or 1
    divisor = f"max({count} - {1 if correction is None else correction}, 0)"
    return _dropped(result, x, f"{_folded('sum', squares, axes)} / {divisor}")


def _norm(result: Value, x: Value, order: float = 2, dim: Any = None, *_: Any, **__: Any) -> str:
    folds = {
        1: _reduction("sum", "abs({})"),
        2: _reduction("sum", "{} ** 2", "sqrt({})"),
        math.inf: _reduction("amax", "abs({})"),
    }
    if order not in folds:
        raise Inexpressible(f"a norm of order {order}")
    return folds[order](result, x, dim)


def _affine(text: str, weight: Any, bias: Any) -> str:
    text = text if weight is None else f"{text} * {weight}"
    return text if bias is None else f"{text} + {bias}"


def _normalized(x: Value, axes: list[int], eps: float) -> list[str]:
    """With the mean, and the reciprocal of the deviation."""
    mean = _folded("mean", x, axes)
    inverse = f"rsqrt({_folded('mean', f'({x} - {mean}) ** 2', axes)} + {eps})"
    whole = axes == [x.rank - 1]
    return [call("layer_norm", x, eps) if whole else f"({x} - {mean}) * {inverse}", mean, inverse]


def _layer_norm(result: Any, x: Value, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    text, *statistics = _normalized(x, list(range(x.rank - len(shape), x.rank)), eps)
    return [_affine(text, weight, bias), *statistics]


def _rms_norm(result: Any, x: Value, shape: Any, weight: Any, eps: float | None) -> Any:
    squares = _folded("mean", f"{x} ** 2", list(range(x.rank - len(shape), x.rank)))
    inverse = f"rsqrt({squares} + {torch.finfo(torch.float32).eps if eps is None else eps})"
    return [_affine(f"{x} * {inverse}", weight, None), inverse]


def _group_norm(result: Any, x: Value, weight: Any, bias: Any, *sizes: Any) -> Any:
    batch, channels, area, groups, eps = sizes
    shape = (format(batch), format(groups), f"{channels} // {groups} * {area}")
    grouped = replace(x, text=call("reshape", x, *shape), shape=shape)
    text, *statistics = _normalized(grouped, [2], eps)
    weight, bias = (each and call("reshape", each, channels, 1) for each in (weight, bias))
    text = _affine(call("reshape", text, batch, channels, area), weight, bias)
    return [
        call("reshape", text, *x.shape),
        *(call("reshape", s, batch, groups) for s in statistics),
    ]


def _softmax(result: Value, x: Value, dim: int, *_: Any) -> str:
    """On a CPU, along any axis but the last, PyTorch keeps the powers in the tensor's own type."""
    if not (_is_16_bit(result) and result.is_on_cpu) or x.axis(dim) == x.axis(-1):
        return call("softmax", x, dim)
    power = f"exp({x} - amax({x}, {dim}))"
    return (
        f"either(softmax({x}, {dim}), {rounded(power, result.dtype, False)} / sum({power}, {dim}))"
    )


def _log_softmax(result: Value, x: Value, dim: int, *_: Any) -> str:
    """On a CPU, PyTorch keeps the sum and its logarithm in the tensor's own type."""
    if not (_is_16_bit(result) and result.is_on_cpu):
        return call("log_softmax", x, dim)
    shifted = f"({x} - amax({x}, {dim}))"
    total = rounded(call("sum", f"exp{shifted}", dim), result.dtype, False)
    return f"{shifted} - {rounded(f'log({total})', result.dtype, False)}"


def _product(result: Value, a: Value, b: Value, *_: Any) -> str:
    return f"{a} @ {b}" if a.logits is None else attend(a.logits, b)


def _add_product(result: Value, c: Value, a: Value, b: Value, beta: Any = 1, alpha: Any = 1) -> str:
    product = _scaled(alpha, f"({a} @ {b})")
    return product if beta == 0 else f"{product} + {_scaled(beta, c)}"


def _scaled_product(
    result: Value, a: Value, b: Value, a_scale: Value, b_scale: Value, bias: Any = None, *_: Any
) -> str:
    if any(scale.dtype != torch.float32 for scale in (a_scale, b_scale)) or not (
        {*a_scale.shape[1:], *b_scale.shape[:1]} <= {"(1)"}
    ):
        raise Inexpressible("its block scales; dequantize the operands, and multiply them")
    return _affine(f"({a} @ {b}) * {a_scale}", b_scale, bias)


def _template(text: str) -> Callable[..., str]:
    return lambda result, *operands: text.format(*(format(each).join("()") for each in operands))


POINTWISE: dict[str, Callable[..., Any]] = {
    name: _template(text) for name, text in _TEMPLATES.items()
} | {
    "add": _sum("+"),
    "sub": _sum("-"),
    "div": _divide,
    "pow": _power,
    "rsqrt": lambda result, x: _power(result, x, -0.5),
    "round": _round,
    "clamp": _clamp,
    "hardtanh": lambda result, x, low=-1, high=1: call("clamp", x, low, high),
    "leaky_relu": lambda result, x, slope=0.01: f"where({x} > 0, {x}, {x} * {slope})",
    "elu": lambda result, x, alpha=1, scale=1, input_scale=1: _scaled(
        scale, f"where({x} > 0, {x}, {_scaled(alpha, f'(exp({_scaled(input_scale, x)}) - 1)')})"
    ),
    "gelu": lambda result, x, approximate="none": call(
        "gelu_tanh" if approximate == "tanh" else "gelu", x
    ),
    "where": lambda result, *operands: call("where", *operands),
    "bitwise_not": lambda result, x: (
        f"{1 if x.dtype == torch.bool else 255 if x.dtype == torch.uint8 else -1} - {x}"
    ),
}
FOLDS: dict[str, Callable[..., Any]] = {
    "sum": _reduction("sum"),
    "mean": _reduction("mean"),
    "amax": _amax,
    "amin": _amin,
    "max": _extreme(_amax, _argmax),
    "min": _extreme(_amin, _argmin),
    "argmax": _argmax,
    "argmin": _argmin,
    "bucketize": _bucketize,
    "frexp": _frexp,
    "any": _reduction("amax", "({} != 0)"),
    "all": _reduction("amax", "({} == 0)", "1 - {}"),
    "linalg_vector_norm": _norm,
    "var": _variance,
    "var_mean": lambda results, x, dim=None, **options: [
        _variance(results[0], x, dim, **options),
        _reduction("mean")(results[1], x, dim),
    ],
    "native_layer_norm": _layer_norm,
    "_fused_rms_norm": _rms_norm,
    "native_group_norm": _group_norm,
    "_softmax": _softmax,
    "_log_softmax": _log_softmax,
    "scaled_dot_product_attention": scaled_dot_product_attention,
    "mm": _product,
    "bmm": _product,
    "_int_mm": _product,
    "addmm": _add_product,
    "baddbmm": _add_product,
    "_scaled_mm": _scaled_product,
}
