"""Quantizers in NumPy with the habits and faults of public ones, for f32 inputs."""

from dataclasses import dataclass
from typing import Any

import mxcheck
import numpy as np

F = np.float32
GRIDS = {
    "e4m3": mxcheck.decode(np.arange(127, dtype=np.uint8), "e4m3"),
    "e4m3fnuz": mxcheck.decode(np.arange(128, dtype=np.uint8), "e4m3fnuz"),
    "e2m1": np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]),
}
SMALL = "M<=32, N<=512"


def to_bf16(x):
    bits = x.astype(F).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(F)


def encode(values, fmt, ties="even"):
    grid = GRIDS[fmt]
    magnitudes = np.abs(values.astype(np.float64))
    midpoints = (grid[:-1] + grid[1:]) / 2
    down, up = (np.searchsorted(midpoints, magnitudes, side) for side in ("left", "right"))
    codes = {
        "even": np.where(down % 2, up, down),
        "away": up,
        "toward-zero": down,
        "truncate": np.searchsorted(grid, magnitudes, "right") - 1,
    }[ties]
    sign = np.signbit(values) & ((codes > 0) | (fmt != "e4m3fnuz"))
    codes = codes + sign * (8 if fmt == "e2m1" else 128)
    return np.where(np.isnan(values) & (fmt == "e4m3"), 127, codes).astype(np.uint8)


def packed(codes):
    codes = np.pad(codes, [(0, 0), (0, codes.shape[1] % 2)])
    return codes[:, ::2] | codes[:, 1::2] << 4


def block_amax(x, length):
    blocks = -(-x.shape[1] // length)
    padded = np.pad(np.abs(x), [(0, 0), (0, blocks * length - x.shape[1])])
    return padded.reshape(len(x), blocks, length).max(axis=2, initial=0)


def spread(scales, length, x):
    return scales.repeat(length, axis=1)[:, : x.shape[1]]


@dataclass
class Quantizer:
    fmt: str = "e4m3"
    ties: str = "even"
    scale: Any = None
    """From a block's amax."""
    narrow: Any = lambda scaled: scaled
    store: Any = lambda scales: scales

    def codes(self, scaled):
        codes = encode(self.narrow(scaled), self.fmt, self.ties)
        return packed(codes) if self.fmt == "e2m1" else codes

    def mx(self, x):
        """`scale` is how many binades the scale lies above the floor rule's."""
        amax = block_amax(x, 32)
        floor = np.frexp(amax)[1] - np.frexp(GRIDS[self.fmt][-1])[1]
        exponent = np.where(amax == 0, -127, floor + (self.scale or 0)).clip(-127, 127)
        scaled = np.ldexp(x.astype(np.float64), -spread(exponent, 32, x))
        return self.codes(scaled), self.store((exponent + 127).astype(np.uint8))

    def fp8(self, x, case):
        length = int(case["group"])
        with np.errstate(all="ignore"):
            scales = self.scale(block_amax(x, length))
            return self.codes(x / spread(scales, length, x)), self.store(scales)

    def nvfp4(self, x):
        """`scale` takes the tensor scale too."""
        amax = np.abs(x).max(initial=0)
        tensor_scale = amax / F(2688) if amax else F(1)
        codes = encode(self.scale(block_amax(x, 16), tensor_scale), "e4m3")
        scales = spread(GRIDS["e4m3"][codes].astype(F) * tensor_scale, 16, x)
        scaled = np.divide(x, scales, out=np.zeros_like(x), where=scales != 0)
        return self.codes(scaled), self.store(codes), np.array([amax])


def vllm_scale(amax):
    return np.maximum(amax, F(1e-10)) / F(448)


def modelopt_scale(amax, tensor_scale):
    return np.where(amax == 0, F(1), np.maximum(amax / (F(6) * tensor_scale), F(2**-9)))


def shifted(scales):
    return np.roll(scales, 1, axis=1)
