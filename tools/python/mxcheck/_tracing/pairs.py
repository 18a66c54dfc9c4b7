"""Complex tensors, as rotary embeddings use them: real ones with a last axis of two."""

from collections.abc import Callable
from typing import Any

from . import movement
from .values import Inexpressible, Value, call


def _parts(x: Any) -> tuple[str, str]:
    if not isinstance(x, Value) or not x.dtype.is_complex:
        raise Inexpressible("a complex number and a real one")
    return call("slice", x, -1, 0, 1), call("slice", x, -1, 1, 2)


def _multiply(result: Value, x: Any, y: Any) -> str:
    (a, b), (c, d) = _parts(x), _parts(y)
    return call("concat", f"{a} * {c} - {b} * {d}", f"{a} * {d} + {b} * {c}", -1)


def _polar(result: Value, length: Value, angle: Value) -> str:
    length_text, angle_text = (call("reshape", x, *x.shape, 1) for x in (length, angle))
    return call("concat", *(f"{length_text} * {f}({angle_text})" for f in ("cos", "sin")), -1)


def _slice(result: Value, x: Value, dim: int = 0, *limits: Any) -> str:
    text: str = movement.VIEWS["slice"](result, x, dim % (x.rank - 1), *limits)
    return text


OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: movement.VIEWS[name] for name in ("view", "unsqueeze", "expand", "clone", "index")},
    **dict.fromkeys(["view_as_complex", "view_as_real", "alias"], movement.VIEWS["view"]),
    "slice": _slice,
    "mul": _multiply,
    "polar": _polar,
}
