"""Element formats, scale rules and scale layouts, as the ops name them."""

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import torch

from .. import _bindings as c
from .._library import by_name

MX_BLOCK: int = c.MXC_MX_BLOCK
NVFP4_BLOCK: int = c.MXC_NVFP4_BLOCK
F32_INFINITY = 0x7F800000
WIDE = {torch.float32: "f32", torch.bfloat16: "bf16", torch.float16: "f16"}
T = TypeVar("T")


class ScaleRule(enum.Enum):
    FLOOR = "floor"
    CEIL = "ceil"
    EVEN = "even"
    RCEIL = "rceil"


RULES = by_name(c.mxc_rule)


@dataclass(frozen=True)
class Element:
    name: str
    dtype: torch.dtype
    bits: int
    fraction_bits: int
    emin: int
    largest: float

    @property
    def emax(self) -> int:
        return math.frexp(self.largest)[1] - 1

    @property
    def per_byte(self) -> int:
        return 8 // self.bits

    def carry(self, rule: str) -> int:
        """Added to the fp32 bits of a maximum, this steps its exponent up as the rule does."""
        largest_fraction = int((self.largest / 2**self.emax - 1) * 2**23)
        return {
            "floor": 0,
            "ceil": 2**23 - 1,
            "even": 1 << (22 - self.fraction_bits),
            "rceil": 2**23 - 1 - largest_fraction,
        }[rule]

    def rounds_down(self, rule: str) -> int:
        """The one maximum that `carry` gets wrong, since rceil's quotient is subnormal there."""
        return ((self.emax + 1) << 23) - self.carry(rule) if rule == "rceil" else 0


ELEMENTS = {
    element.name: element
    for element in (
        Element("e4m3", torch.float8_e4m3fn, 8, 3, -6, 448),
        Element("e5m2", torch.float8_e5m2, 8, 2, -14, 57344),
        Element("e2m3", torch.uint8, 6, 3, 0, 7.5),
        Element("e3m2", torch.uint8, 6, 2, -2, 28),
        Element("e2m1", torch.uint8, 4, 1, 0, 6),
    )
}


@dataclass(frozen=True)
class Layout:
    """A tile's lines and blocks are split into factors, which `order` then lays out."""

    number: int
    lines: tuple[int, ...]
    blocks: tuple[int, ...]
    order: tuple[int, ...]

    def tiles(self, lines: int, blocks: int) -> tuple[int, int]:
        return divide_up(lines, math.prod(self.lines)), divide_up(blocks, math.prod(self.blocks))

    def padded(self, lines: int, blocks: int) -> tuple[int, int]:
        down, across = self.tiles(lines, blocks)
        return down * math.prod(self.lines), across * math.prod(self.blocks)


LAYOUTS = {
    "blocked": Layout(c.MXC_BLOCKED, (4, 32), (4,), (0, 3, 2, 1, 4)),
    "8x4": Layout(c.MXC_BLOCKED_8X4, (8,), (4,), (0, 2, 1, 3)),
    "cdna4": Layout(c.MXC_BLOCKED_CDNA4, (2, 16), (2, 4), (0, 3, 5, 2, 4, 1)),
}


def divide_up(count: int, size: int) -> int:
    return (count + size - 1) // size


def look_up(table: Mapping[str, T], name: str, what: str) -> T:
    if name not in table:
        raise ValueError(f"{what} cannot be {name!r}; choose from {', '.join(table)}")
    return table[name]


@dataclass(frozen=True)
class Operand:
    """A or B of a product. A wide one has no scale, and a flat scale is in 128x4 tiles."""

    data: torch.Tensor
    scale: torch.Tensor | None
    format: str

    @property
    def is_mx(self) -> bool:
        return self.scale is not None and self.scale.dtype == torch.float8_e8m0fnu

    @property
    def block(self) -> int:
        return MX_BLOCK if self.is_mx else NVFP4_BLOCK

    def store(self, codes: torch.Tensor, scale_bytes: torch.Tensor) -> None:
        assert self.scale is not None
        self.data.view(torch.uint8).copy_(codes)
        self.scale.view(torch.uint8).copy_(scale_bytes)
