"""Causal attention in Triton, on FP8 inputs and a paged cache.

python examples/triton_attention.py [LEVEL|SECONDS]

It is checked at that level, or hunted for that long.
"""

import math
import sys
from typing import Any

import mxcheck
import torch
import triton
import triton.language as tl

CONTRACT = "attention:in=e4m3,mask=causal,cache=paged,strides=dense"
QUERIES, KEYS = 16, 64


@triton.jit  # type: ignore[untyped-decorator]
def attend(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, q_start: tl.tensor, k_start: tl.tensor,
    table: tl.tensor, q_descale: tl.tensor, k_descale: tl.tensor, v_descale: tl.tensor,
    o: tl.tensor, scale: tl.tensor, size: tl.tensor, kv_heads: tl.tensor, sharing: tl.tensor,
    page: tl.tensor, table_width: tl.tensor,
    QUERIES: tl.constexpr, KEYS: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    tile, head, sequence = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    first = tl.load(q_start + sequence).to(tl.int64)
    queries = tl.load(q_start + sequence + 1) - first
    keys = tl.load(k_start + sequence + 1) - tl.load(k_start + sequence)
    kv_head = head // sharing
    own = sequence * kv_heads + kv_head
    query, column = tile * QUERIES + tl.arange(0, QUERIES), tl.arange(0, SIZE)[None, :]
    places = ((first + query[:, None]) * kv_heads * sharing + head) * size + column
    is_real = (query[:, None] < queries) & (column < size)
    # E4M3 is exact in f16, whose products keep fp32's bits on every GPU.
    rows = tl.load(q + places, is_real, 0.0).to(tl.float16)
    scale = scale * tl.load(q_descale + own) * tl.load(k_descale + own)

    most = tl.full([QUERIES], -float("inf"), tl.float32)
    total = tl.zeros([QUERIES], tl.float32)
    mixed = tl.zeros([QUERIES, SIZE], tl.float32)
    start, end = 0, tl.minimum(keys, (tile + 1) * QUERIES + keys - queries)
    while start < end:
        key = start + tl.arange(0, KEYS)
        pages = tl.load(table + sequence * table_width + key // page, key < keys, 0).to(tl.int64)
        slots = ((pages * page + key % page)[:, None] * kv_heads + kv_head) * size + column
        # A weight of zero would not hide the NaN in an unused slot.
        is_used = (key[:, None] < keys) & (column < size)
        logits = tl.dot(rows, tl.trans(tl.load(k + slots, is_used, 0.0).to(tl.float16))) * scale
        is_seen = (key[None, :] < keys) & (key[None, :] <= query[:, None] + keys - queries)
        logits = tl.where(is_seen, logits, -float("inf"))
        higher = tl.maximum(most, tl.max(logits, 1))
        base = tl.where(higher == -float("inf"), 0.0, higher)
        weights, rescale = tl.exp(logits - base[:, None]), tl.exp(most - base)
        total = total * rescale + tl.sum(weights, 1)
        values = tl.load(v + slots, is_used, 0.0).to(tl.float16)
        mixed = tl.dot(weights.to(tl.float16), values, mixed * rescale[:, None])
        most, start = higher, start + KEYS
    factor = tl.load(v_descale + own) / tl.where(total > 0, total, 1.0)
    tl.store(o + places, mixed * factor[:, None], is_real)


def attention(*inputs: Any, case: mxcheck.Case) -> Any:
    queries, _, size = case.shape
    kv_heads, sharing = int(case["kv_heads"]), int(case["sharing"])
    q, table = inputs[0], inputs[5]
    o = torch.empty(q.shape, dtype=torch.float32, device=q.device)
    if queries:
        attend[triton.cdiv(queries, QUERIES), kv_heads * sharing, len(table)](
            *inputs, o, float(case["gain"]) / math.sqrt(size), size, kv_heads, sharing,
            int(case["page"]), table.shape[1], QUERIES, KEYS, max(triton.next_power_of_2(size), 16),
        )  # fmt: skip
    return o.to(torch.bfloat16)


def main(level: str = "L1") -> int:
    terms: dict[str, Any] = {"framework": "torch", "device": "cuda", "sizes": "K<=256"}
    if level.isdigit():
        result = mxcheck.hunt(attention, CONTRACT, int(level), **terms)
    else:
        result = mxcheck.check(attention, CONTRACT, level, **terms)
    print(result)
    return 0 if result.passed else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
