"""PyTorch's operators that only move or make elements, called as those that compute are."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .values import Inexpressible, Value, call

# PyTorch ends a whole slice at the largest int64.
_NO_END = 2**40


def _reshape(result: Value, x: Value, *_: Any, **__: Any) -> str:
    return format(x) if x.shape == result.shape else call("reshape", x, *result.shape)


def _expand(result: Value, x: Any, *_: Any, **__: Any) -> str:
    is_whole = isinstance(x, Value) and x.shape == result.shape
    return format(x) if is_whole or not result.rank else call("expand", x, *result.shape)


def _permute(result: Value, x: Value, dims: Sequence[int]) -> str:
    return call("transpose", x) if list(dims) == [1, 0] else call("permute", x, *dims)


def _slice(
    result: Value, x: Value, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> str:
    if end is None or (isinstance(end, int) and end > _NO_END):
        if not start and step == 1:
            return format(x)
        end = x.shape[dim]
    return call("slice", x, dim, start or 0, end, *([] if step == 1 else [step]))


def _from_start(x: Value, dim: int, index: Any) -> str:
    is_negative = isinstance(index, int) and index < 0
    return f"max({x.shape[dim]} + {index}, 0)" if is_negative else format(index or 0)


def _select(result: Value, x: Value, dim: int, index: Any) -> str:
    start = _from_start(x, dim, index)
    return call("reshape", call("slice", x, dim, start, f"{start} + 1"), *result.shape)


def _split(results: list[Value], x: Value, sizes: Sequence[Any], dim: int = 0) -> list[str]:
    ends = [0, *itertools.accumulate(map(format, sizes), "{} + {}".format)]
    return [call("slice", x, dim, start, end) for start, end in itertools.pairwise(ends)]


def _join(parts: Sequence[object], dim: int) -> str:
    """As a tree, so that many parts do not nest deeply."""
    half = len(parts) // 2
    if half == 0:
        return format(parts[0])
    return call("concat", _join(parts[:half], dim), _join(parts[half:], dim), dim)


def _concatenate(result: Value, parts: Sequence[Value], dim: int = 0) -> str:
    return _join([part for part in parts if part.rank == result.rank], dim)


def _pad(result: Value, x: Value, pads: Sequence[Any], value: Any = 0) -> str:
    for dim, before, after in zip(itertools.count(x.rank - 1, -1), pads[::2], pads[1::2]):
        if any(isinstance(pad, int) and pad < 0 for pad in (before, after)):
            raise Inexpressible("a negative padding")
        left, right = (
            [call("expand", value, *x.resized(dim, format(pad)))] if pad else []
            for pad in (before, after)
        )
        x = Value(_join([*left, x, *right], dim), x.dtype, x.resized(dim, result.shape[dim]))
    return x.text


def _along(x: Value, dim: int, vector: object, length: object) -> str:
    """A vector laid along one of x's axes."""
    return call("reshape", vector, length, *[1] * (x.rank - 1 - x.axis(dim)))


def _positions(x: Value, dim: int) -> str:
    return _along(x, dim, call("arange", x.shape[dim]), x.shape[dim])


def _flip(result: Value, x: Value, dims: Sequence[int]) -> str:
    text = format(x)
    for dim in dims:
        text = call("gather", text, f"{x.shape[dim]} - 1 - {_positions(x, dim)}", dim)
    return text


def _repeat(result: Value, x: Value, repeats: Sequence[Any]) -> str:
    sizes = ["1"] * (result.rank - x.rank) + list(x.shape)
    apart, tiled = [], []
    for count, size in zip(repeats, sizes, strict=True):
        apart += [size] if count == 1 else ["1", size]
        tiled += [size] if count == 1 else [format(count), size]
    return call("reshape", call("expand", call("reshape", x, *apart), *tiled), *result.shape)


def _gather(result: Value, x: Value, dim: int, index: Value, **_: Any) -> str:
    text = format(x)
    for axis, size in enumerate(index.shape):
        if axis != x.axis(dim) and size != x.shape[axis]:
            text = call("slice", text, axis, 0, size)
    return call("gather", text, index, dim)


def _take(result: Value, x: Value, dim: int, index: Value) -> str:
    picked = result.shape[x.axis(dim) : x.axis(dim) + result.rank - x.rank + 1]
    vector = _along(x, dim, index, " * ".join(picked) or 1)
    return call("reshape", call("gather", x, vector, dim), *result.shape)


def _index(result: Value, x: Value, indices: Sequence[Value | None]) -> str:
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    first, last = given[0][0], given[-1][0]
    if len(given) != last - first + 1:
        raise Inexpressible("indices of axes that are not neighbours")
    place = "0"
    for axis, index in given:
        within = f"where({index} < 0, {index} + {x.shape[axis]}, {index})"
        place = within if axis == first else f"({place}) * {x.shape[axis]} + {within}"
    shape = (*x.shape[:first], " * ".join(x.shape[first : last + 1]), *x.shape[last + 1 :])
    merged = Value(call("reshape", x, *shape), x.dtype, shape)
    return _take(result, merged, first, Value(place, None))


def _index_put(
    result: Value, x: Value, indices: Sequence[Any], value: Value, adds: bool = False
) -> str:
    mask = indices[0]
    if adds or len(indices) > 1 or mask.dtype != torch.bool or value.rank:
        raise Inexpressible("anything but one value under a mask")
    return call("where", call("reshape", mask, *mask.shape, *[1] * (x.rank - mask.rank)), value, x)


def _slice_scatter(
    result: Value, x: Value, part: Value, dim: int = 0, start: Any = 0, end: Any = 0, step: Any = 1
) -> str:
    if part.shape == x.shape:
        return format(part)
    offset = f"({_positions(x, dim)} - {_from_start(x, dim, start)})"
    index = f"clamp({offset} // {step}, 0, {part.shape[dim]} - 1)"
    return call("where", f"{index} * {step} == {offset}", call("gather", part, index, dim), x)


def _select_scatter(result: Value, x: Value, part: Value, dim: int, index: Any) -> str:
    is_chosen = f"{_positions(x, dim)} == {_from_start(x, dim, index)}"
    return call("where", is_chosen, call("reshape", part, *x.resized(dim, 1)), x)


def _arange(result: Value, start: Any, end: Any = None, step: Any = 1, **_: Any) -> str:
    positions = call("arange", *result.shape)
    return (
        positions if end is None or (start, step) == (0, 1) else f"{start} + {positions} * {step}"
    )


# These read the first argument's elements, and no others.
VIEWS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(
        ["view", "_unsafe_view", "squeeze", "unsqueeze", "alias", "clone", "detach"], _reshape
    ),
    "lift_fresh_copy": _reshape,
    "expand": _expand,
    "permute": _permute,
    "slice": _slice,
    "select": _select,
    "split_with_sizes": _split,
    "flip": _flip,
    "repeat": _repeat,
    "gather": _gather,
    "index_select": _take,
    "index": _index,
    "embedding": lambda result, table, index, *_: _take(result, table, 0, index),
}
# These join tensors, or numbers, of the result's type.
JOINS: dict[str, Callable[..., Any]] = {
    "cat": _concatenate,
    "constant_pad_nd": _pad,
    "index_put": _index_put,
    "slice_scatter": _slice_scatter,
    "select_scatter": _select_scatter,
}
# These are followed by a cast to the result's type.
SOURCES: dict[str, Callable[..., Any]] = {
    "_to_copy": _reshape,
    "copy": lambda result, _, source, *__: _expand(result, source),
    "fill": lambda result, _, value: _expand(result, value),
    "full": lambda result, _, value, **__: _expand(result, value),
    "full_like": lambda result, _, value, **__: _expand(result, value),
    "scalar_tensor": _expand,
    **dict.fromkeys(
        ["empty", "empty_strided", "empty_permuted", "empty_like"],
        lambda result, *_, **__: _expand(result, "anything"),
    ),
    "arange": _arange,
}


def indexed_axes(name: str, arguments: Sequence[Any]) -> list[tuple[Value, str]]:
    """Each index of a view, with the length of the axis that it picks from."""
    x = arguments[0]
    if name in ("gather", "index_select"):
        return [(arguments[2], x.shape[arguments[1]])]
    if name == "embedding":
        return [(arguments[1], x.shape[0])]
    indices = arguments[1] if name == "index" else []
    return [(index, x.shape[axis]) for axis, index in enumerate(indices) if index is not None]
