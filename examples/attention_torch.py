"""PyTorch's attention back ends as kernels of the `attention` operation.

python examples/attention_torch.py flash|efficient|cudnn|math|flex [cuda|cpu] [LEVEL|SECONDS]

A number of seconds hunts for that long under each contract.
"""

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any

import mxcheck
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

BACK_ENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "math": SDPBackend.MATH,
}
CONTRACTS = [
    f"attention:in={format},mask={mask},rounding=any,strides=dense"
    for format in ("bf16", "f16")
    for mask in ("none", "causal_top_left")
]


def by_sdpa(back_end: str, q: Any, k: Any, v: Any, is_causal: bool) -> Any:
    with sdpa_kernel(BACK_ENDS[back_end]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Each refusal comes with several.
        try:
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal)
        except RuntimeError as error:
            if "No available kernel" not in str(error) and "No viable backend" not in str(error):
                raise
            raise mxcheck.Unsupported(f"the {back_end} back end does not take it") from error


def by_flex(q: Any, k: Any, v: Any, is_causal: bool) -> Any:
    def is_seen(_batch: Any, _head: Any, query: Any, key: Any) -> Any:
        return key <= query

    mask = (
        create_block_mask(is_seen, None, None, q.shape[2], k.shape[2], q.device)
        if is_causal
        else None
    )
    if not q.is_cuda:
        return flex_attention(q, k, v, block_mask=mask)
    # Past its limit on recompiling, PyTorch would run the eager form in place of the kernel.
    with torch._dynamo.config.patch(recompile_limit=256, fail_on_recompile_limit_hit=True):
        return torch.compile(flex_attention, dynamic=True)(q, k, v, block_mask=mask)


def attention(function: Callable[..., Any], *inputs: Any, case: mxcheck.Case) -> Any:
    """Calls the function on each sequence, with a key head for each query head."""
    q, k, v, q_start, k_start = inputs
    size, kv_heads, sharing = case.shape[2], int(case["kv_heads"]), int(case["sharing"])
    q = q.view(-1, kv_heads * sharing, size)
    k, v = (x.view(-1, kv_heads, size).repeat_interleave(sharing, 1) for x in (k, v))
    o = torch.zeros_like(q)
    for sequence in range(len(q_start) - 1):
        rows, keys = (
            slice(*start[sequence : sequence + 2].tolist()) for start in (q_start, k_start)
        )
        if rows.stop > rows.start and keys.stop > keys.start:
            heads_first = (x.transpose(0, 1)[None] for x in (q[rows], k[keys], v[keys]))
            o[rows] = function(*heads_first, case["mask"] != "none")[0].transpose(0, 1)
    return o.view(-1, size)


def check(back_end: str, contract: str, device: str, level: str) -> mxcheck.Result:
    function = by_flex if back_end == "flex" else functools.partial(by_sdpa, back_end)
    kernel = functools.partial(attention, function)
    terms: dict[str, Any] = {"framework": "torch", "device": device}
    if back_end == "flex" and device == "cuda":
        # It compiles anew for each head size, and for each size of 1.
        terms["sizes"] = "K=64"
        contract += ",kv_heads=2,sharing=2"
    if level.isdigit():
        return mxcheck.hunt(kernel, contract, int(level), **terms)
    return mxcheck.check(kernel, contract, level, **terms)


def main(back_end: str, device: str = "cuda", level: str = "L1") -> int:
    results = [check(back_end, contract, device, level) for contract in CONTRACTS]
    print(*results, sep="\n")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
