"""Attention in fp32, tiled and split as a GPU kernel would be, with or without a fault."""

from dataclasses import dataclass

import mxcheck
import numpy as np
from numpy_quantizers import to_bf16

F = np.float32
LOG2_E = F(1.4426950408889634)
E4M3 = mxcheck.decode(np.arange(127, dtype=np.uint8), "e4m3").astype(F)


def to_e4m3(p):
    """Of weights, which are not negative. It saturates."""
    return E4M3[np.searchsorted((E4M3[1:] + E4M3[:-1]) / 2, p)]


NARROW = {"bf16": to_bf16, "f16": lambda p: p.astype(np.float16).astype(F), "e4m3": to_e4m3}


def values_of(codes, format):
    return codes.astype(F) if format == "f16" else mxcheck.decode(codes, format).astype(F)


def repacked(codes):
    """The third and fourth bytes of a word are widened with their sign, which spills over."""
    spoiled = codes.copy()
    spoiled[:, 4::4] |= np.where(codes[:, 3:-1:4] >= 128, 0x7E, 0).astype(np.uint8)
    return spoiled


@dataclass
class Attention:
    tile: int = 64
    splits: int = 1
    is_backward: bool = False
    sums_rounded: bool = False
    fault: str | None = None

    def __call__(self, *inputs, case):
        given = dict(zip(case.inputs, inputs, strict=True))
        queries, _, size = case.shape
        kv_heads, sharing = int(case["kv_heads"]), int(case["sharing"])
        heads = np.arange(kv_heads * sharing)
        is_adjacent = (case["heads"] == "adjacent") != (self.fault == "heads")
        kv_head = heads // sharing if is_adjacent else heads % kv_heads
        q = values_of(given["q"], case["in"]).reshape(queries, len(heads), size)
        if self.fault == "query stride" and queries > 1:
            q = q.reshape(-1, size)[
                np.arange(len(q) * len(heads))
                // len(heads)
                * len(heads)
                * queries
                % (len(q) * len(heads))
                + np.tile(heads, queries)
            ].reshape(q.shape)
        stored = repacked(given["v"]) if self.fault == "sign" else given["v"]
        k, v = (values_of(x, case["in"]).reshape(-1, kv_heads, size) for x in (given["k"], stored))
        o, lse = np.zeros(q.shape, F), np.zeros(q.shape[:2], F)
        for sequence in range(int(case["sequences"])):
            rows = slice(*given["q_start"][sequence : sequence + 2])
            slots, length = self.slots(given, case, sequence)
            lse[rows] = given.get("sink", -np.inf)
            if rows.start == rows.stop or length == 0:
                continue
            descales = [
                given[name][sequence, kv_head, None, None]
                if name in given and self.fault != "descales"
                else F(1)
                for name in ("q_descale", "k_descale", "v_descale")
            ]
            scores = q[rows].transpose(1, 0, 2) @ k[slots][:, kv_head].transpose(1, 2, 0)
            logits = self.logits(scores, descales[0] * descales[1], case, length)
            mixed, sums = self.merged(
                logits, v[slots][:, kv_head].transpose(1, 0, 2), given.get("sink"), case
            )
            o[rows], lse[rows] = (mixed * descales[2]).transpose(1, 0, 2), sums[..., 0].T
        o = o.reshape(-1, size) * F(1.01 if self.fault == "gain" else 1)
        o = (
            o.astype(np.float16)
            if case["in"] == "f16"
            else (to_bf16(o).view(np.uint32) >> 16).astype(np.uint16)
        )
        return o if case["lse"] == "off" else (o, lse * (LOG2_E if case["lse"] == "base2" else 1))

    def slots(self, given, case, sequence):
        start, end = given["k_start"][sequence : sequence + 2]
        if "page_table" not in given:
            return np.arange(start, end), end - start
        page = int(case["page"])
        keys = np.arange(
            -(-(end - start) // page) * page if self.fault == "whole pages" else end - start
        )
        return given["page_table"][sequence, keys // page] * page + keys % page, end - start

    def logits(self, scores, descale, case, length):
        scale = F(
            float(case["gain"]) / np.sqrt(case.shape[2]) * (1.01 if self.fault == "scale" else 1)
        )
        logits, cap = scores * (scale * descale), F(case["softcap"])
        logits = np.tanh(logits / cap) * cap if cap else logits
        queries, key = scores.shape[1], np.arange(scores.shape[2])
        shift = 0 if case["mask"] == "causal_top_left" else length - queries
        distance = key - np.arange(queries)[:, None] - shift
        seen = (key < length) & (np.abs(distance) < (int(case["window"]) or np.inf))
        if case["mask"] != "none":
            seen &= distance <= (self.fault == "leak")
        if self.fault == "dropped key":
            seen &= key != 2 * self.tile - 1
        if self.fault == "last key of a tile":
            seen &= key % self.tile != self.tile - 1
        if self.fault == "one leak":
            seen |= key == 16
        return np.where(
            seen, to_bf16(logits) if self.fault == "bf16 logits" else logits, F(-np.inf)
        )

    def split(self, logits, v, format):
        """The normalized output and the log-sum-exp."""
        top = F(256 if format == "e4m3" and self.fault != "vanishing" else 1)
        most = np.full((*logits.shape[:2], 1), -np.inf, F)
        total, mixed = np.zeros_like(most), np.zeros((*logits.shape[:2], v.shape[2]), F)
        firsts = range(0, v.shape[1], self.tile)
        for count, first in enumerate(reversed(firsts) if self.is_backward else firsts):
            s = logits[..., first : first + self.tile]
            higher = np.maximum(most, s.max(-1, keepdims=True))
            if self.fault == "stale maximum":
                higher = np.where(higher > most + 2, higher, most)
            base = np.where(higher == -np.inf, F(0), higher)
            rescale = np.exp2((most - base) * LOG2_E)
            p = np.exp2((s.astype(float) * LOG2_E - base * LOG2_E).astype(F)) * top
            rounded = NARROW[format](p)
            total = total * rescale + (rounded if self.sums_rounded else p).sum(-1, keepdims=True)
            is_missed = self.fault == "missed rescale" and count == 2
            mixed = (
                mixed * (F(1) if is_missed else rescale) + rounded @ v[:, first : first + self.tile]
            )
            most = higher
        return mixed * np.where(total > 0, 1 / total, F(0)), most + np.log(total / top)

    def merged(self, logits, v, sink, case):
        step = -(-v.shape[1] // self.splits)
        parts = [
            self.split(logits[..., first : first + step], v[:, first : first + step], case["in"])
            for first in range(0, v.shape[1], step)
        ]
        if sink is not None:
            parts.append((F(0), np.broadcast_to(sink[:, None, None], parts[0][1].shape)))
        sums = np.logaddexp.reduce([each for _, each in parts])
        base = np.where(sums == -np.inf, F(0), sums)
        return sum(mixed * np.exp(each - base) for mixed, each in parts), sums
