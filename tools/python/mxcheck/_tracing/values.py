"""A traced tensor as text in the notation of docs/operations.md, and what its type does to it."""

import math
from dataclasses import dataclass, field
from typing import Any

import torch

from .._arrays import DTYPE_NAMES

# The floating-point types. A scale's is not one to round to.
FLOAT_FORMATS = {
    getattr(torch, name): format
    for format, name in DTYPE_NAMES.items()
    if "float" in name and format != "ue4m3"
}
# What mxcheck stores each type as.
FORMATS = FLOAT_FORMATS | {
    torch.complex64: "f32",
    torch.bool: "u8",
    torch.uint8: "u8",
    torch.float4_e2m1fn_x2: "u8",
    torch.int8: "s8",
    torch.int16: "int32",
    torch.int32: "int32",
    torch.int64: "int32",
}


class Inexpressible(Exception):
    """An operator's use that the notation cannot state."""


@dataclass(frozen=True)
class Value:
    """It formats as an operand, in brackets that are tidied away later."""

    text: str
    dtype: Any
    shape: tuple[str, ...] = ()
    is_on_cpu: bool = False
    inputs: frozenset[str] = field(default_factory=frozenset)
    """Those whose elements it only moves or casts."""
    is_data: bool = False
    """It depends on a tensor's elements, and not on sizes alone."""
    stored_as: Any = None
    """The narrowest floating-point type among the inputs that it comes from."""
    logits: "Value | None" = None
    """If it is a softmax along its last axis, what of."""
    counts_to: str | None = None
    """If it only moves the positions along an axis, that axis's length."""

    def __format__(self, specification: str) -> str:
        return f"({self.text})"

    @property
    def rank(self) -> int:
        return len(self.shape)

    def axis(self, dim: int) -> int:
        return dim % max(self.rank, 1)

    def resized(self, dim: int, size: object) -> tuple[str, ...]:
        return tuple(str(size) if i == self.axis(dim) else own for i, own in enumerate(self.shape))


def number(value: bool | int | float) -> str:
    if isinstance(value, float) and math.isnan(value):
        return "nan"
    return f"({int(value) if isinstance(value, bool) else value!r})"


def call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(format, arguments))})"


def holds_exactly(wide: Any, narrow: Any) -> bool:
    """Whether every value of one type is a value of the other."""
    if wide == narrow or narrow == torch.bool:
        return True
    if wide not in FORMATS and wide != torch.float64 or torch.float4_e2m1fn_x2 in (wide, narrow):
        raise Inexpressible(f"a cast from {narrow} to {wide}")
    if narrow == torch.float8_e8m0fnu:
        return wide in (torch.bfloat16, torch.float32, torch.float64)
    if wide in (torch.bool, torch.float8_e8m0fnu) or (
        narrow.is_floating_point and not wide.is_floating_point
    ):
        return False
    inner = (torch.finfo if narrow.is_floating_point else torch.iinfo)(narrow)
    outer = (torch.finfo if wide.is_floating_point else torch.iinfo)(wide)
    if narrow.is_floating_point:
        return bool(outer.max >= inner.max and outer.eps <= inner.eps and outer.tiny <= inner.tiny)
    if wide.is_floating_point:
        return bool(inner.max <= 2 / outer.eps)
    return bool(outer.min <= inner.min and outer.max >= inner.max)


def wrapped(text: object, dtype: Any) -> str:
    """As integer arithmetic of that width leaves it. No reference is taken to overflow int64."""
    if dtype == torch.bool:
        return f"({text}) != 0"
    if dtype == torch.int64:
        return format(text)
    return call("wrap", text, torch.iinfo(dtype).min, torch.iinfo(dtype).max)


def rounded(text: object, dtype: Any, is_required: bool) -> str:
    """A kernel may be more precise than a 16-bit type, but a narrower one is a quantization."""
    if dtype in (torch.float32, torch.float64):
        return format(text)
    if dtype not in FLOAT_FORMATS:
        raise Inexpressible(f"a cast to {dtype}")
    if dtype == torch.float8_e8m0fnu:
        # The nearest exponent. A tie goes up, but for that of the subnormals.
        bits = f"encode(abs({text}), f32)"
        return f"decode(({bits} + {1 << 22} - ({bits} < {1 << 23})) >> 23, e8m0)"
    if dtype.itemsize == 1:
        return call("round_within", text, FLOAT_FORMATS[dtype], _overflow(dtype))
    return call("round" if is_required else "maybe", text, FLOAT_FORMATS[dtype])


def _overflow(dtype: Any) -> float:
    """Half a step past the largest value. Beyond it, PyTorch's versions and devices differ."""
    limits = torch.finfo(dtype)
    fraction_bits = 3 if "e4m3" in str(dtype) else 2
    return float(limits.max + 2.0 ** (math.floor(math.log2(limits.max)) - fraction_bits - 1))


def code_of(x: Value) -> str:
    """Its bits, as a whole number that is not negative."""
    if x.dtype == torch.float8_e8m0fnu:
        return f"(encode({x}, f32) >> 23)"
    if x.dtype in FLOAT_FORMATS:
        return call("encode", x, FLOAT_FORMATS[x.dtype])
    return format(x) if FORMATS[x.dtype] == "u8" else call("wrap", x, 0, 256**x.dtype.itemsize - 1)


def viewed_as(x: Value, dtype: Any) -> str:
    if x.dtype.itemsize != dtype.itemsize or dtype.itemsize > 4 or dtype not in FORMATS:
        raise Inexpressible(f"a view of {x.dtype} as {dtype}")
    if dtype in FLOAT_FORMATS:
        return call("decode", code_of(x), FLOAT_FORMATS[dtype])
    return code_of(x) if FORMATS[dtype] == "u8" else wrapped(code_of(x), dtype)
