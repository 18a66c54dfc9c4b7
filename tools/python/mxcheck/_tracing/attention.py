"""Attention, as one operator or as a softmax and then a product."""

from typing import Any

import torch

from .values import FLOAT_FORMATS, Inexpressible, Value, call


def attend(logits: object, v: Value) -> str:
    """Kernels round the weights to the type that V is stored in. For FP8 they scale them first."""
    stored = v.stored_as if v.stored_as in FLOAT_FORMATS else torch.float32
    return call("attend", logits, v, FLOAT_FORMATS[stored], 256 if stored.itemsize == 1 else 0)


def _for_each_query_head(x: Value, q: Value) -> Value:
    if x.rank < 3 or x.shape[-3] in (q.shape[-3], "(1)"):
        return x
    heads = f"arange({q.shape[-3]}) // ({q.shape[-3]} // {x.shape[-3]})"
    index = call("reshape", heads, q.shape[-3], 1, 1)
    return Value(call("gather", x, index, -3), x.dtype, stored_as=x.stored_as)


def scaled_dot_product_attention(
    result: Value,
    q: Value,
    k: Value,
    v: Value,
    attn_mask: Value | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> str:
    if dropout_p:
        raise Inexpressible("dropout")
    rows, columns = q.shape[-2], k.shape[-2]
    if enable_gqa:
        k, v = _for_each_query_head(k, q), _for_each_query_head(v, q)
    logits = f"{q} @ transpose({k}) * {f'rsqrt({q.shape[-1]})' if scale is None else scale}"
    if is_causal:
        logits = f"where(arange({columns}) <= reshape(arange({rows}), {rows}, 1), {logits}, -inf)"
    if attn_mask is not None:
        is_boolean = attn_mask.dtype == torch.bool
        logits = f"where({attn_mask}, {logits}, -inf)" if is_boolean else f"{logits} + {attn_mask}"
    return attend(logits, v)


def _first_attention(graph: Any) -> list[Any]:
    """Its numbers of queries, keys and values, and the head sizes of the keys and the values."""
    found: list[Any] = []
    for node in graph.nodes:
        name, shapes = str(node.target), [each.meta.get("val") for each in node.all_input_nodes]
        if name.startswith("aten.scaled_dot_product_attention"):
            q, k, v = (each.meta["val"].shape for each in node.args[:3])
            return [q[-2], k[-2], v[-2], q[-1], v[-1]]
        if name.startswith(("aten.mm", "aten.bmm")) and len(found) == 3:
            return [*found[1:], found[2], found[0], shapes[-1].shape[-1]]
        if name.startswith(("aten.mm", "aten.bmm")):
            found = [shapes[0].shape[-1]]
        elif name.startswith("aten._softmax") and len(found) == 1 and shapes[0].ndim > 1:
            found += shapes[0].shape[-2:]
    return []


def attention_sizes(graph: Any) -> tuple[dict[str, Any], list[tuple[Any, Any]]] | None:
    """Its dimensions, and the sizes that stay equal if the examples' are, as many kernels need."""
    sizes = _first_attention(graph)
    if not sizes:
        return None
    queries, keys, values, size, value_size = sizes
    return {"M": [queries], "N": [keys], "K": [size]}, [
        (keys, values),
        (queries, keys),
        (size, value_size),
    ]
