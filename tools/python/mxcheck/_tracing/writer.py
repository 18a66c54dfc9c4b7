"""Writes the nodes of an exported graph as the steps of a definition."""

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import torch

from .._library import UsageError
from . import arithmetic, movement, pairs
from .sizes import Sizes
from .values import (
    FLOAT_FORMATS,
    Inexpressible,
    Value,
    holds_exactly,
    number,
    rounded,
    viewed_as,
    wrapped,
)

OPERATORS = (
    arithmetic.POINTWISE | arithmetic.FOLDS | movement.VIEWS | movement.JOINS | movement.SOURCES
)
_EXACT = {*arithmetic.EXACT, *movement.VIEWS, *movement.JOINS}
_TENSORS = torch.Tensor, list, tuple
_LONGEST_INLINE = 48
_MOST_CONSTANTS = 1 << 15
# As the notation reads them, in any letter case.
_RESERVED = {*FLOAT_FORMATS.values(), "m", "n", "k", "anything", "inf", "infinity", "nan"} | {
    *("s8", "u8", "s4", "u4", "int8", "int32", "int64", "e2m1", "e2m3", "e3m2", "ue4m3"),
    *(f"d{place}" for place in range(4, 9)),
}


def tidy(text: str) -> str:
    """Without needless brackets. The notation has Python's grammar."""
    return ast.unparse(ast.parse(text, mode="eval"))


def operator_name(target: Any) -> str:
    """As the tables have it, for one of ATen's."""
    is_aten = getattr(target, "namespace", None) == "aten"
    return str(target.overloadpacket.__name__ if is_aten else target)


class Writer:
    def __init__(self, sizes: Sizes, roundings_required: bool) -> None:
        self.sizes, self.roundings_required = sizes, roundings_required
        self.values: dict[Any, Any] = {}
        self.steps: dict[str, str] = {}
        self.taken = set(_RESERVED)
        # What the steps show of the inputs, by name.
        self.indexes: dict[str, list[str]] = {}
        self.has_indices = self.computes_indices = False
        self.lengths: dict[str, str] = {}
        self.positive: set[str] = set()

    def new_name(self, wanted: str) -> str:
        name = re.sub(r"^[^A-Za-z]+|[^A-Za-z0-9_]", "", wanted)[:40] or "x"
        while name.lower() in self.taken:
            name += "_"
        self.taken.add(name.lower())
        return name

    def blank(self, traced: Any) -> Any:
        """The Value of a traced tensor, or a list for several, with no text."""
        if isinstance(traced, list | tuple):
            return list(map(self.blank, traced))
        shape = (*traced.shape, 2) if traced.is_complex() else traced.shape
        return Value("", traced.dtype, tuple(map(self.sizes.text, shape)), traced.is_cpu)

    def add_input(self, node: Any, name: str) -> None:
        value = self.blank(node.meta["val"])
        self.values[node] = replace(
            value,
            text=name,
            inputs=frozenset([name]),
            is_data=True,
            stored_as=_narrowest([value.dtype]),
        )

    def add_constant(self, node: Any, tensor: Any) -> None:
        if not 0 < tensor.numel() <= _MOST_CONSTANTS:
            raise UsageError(
                f"the reference holds a tensor of {tensor.numel()} elements, and the limit is "
                f"{_MOST_CONSTANTS}; pass it as an argument"
            )
        value = replace(self.blank(tensor), is_data=True)
        tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        numbers = [number(each).strip("()") for each in tensor.detach().flatten().tolist()]
        table = f"reshape([{', '.join(numbers)}], {', '.join(value.shape)})"
        self.values[node] = self._kept(
            node, replace(value, text=table if value.rank else numbers[0])
        )

    def add(self, node: Any) -> None:
        if node.target is operator.getitem:
            self.values[node] = self._kept(node, self.values[node.args[0]][node.args[1]])
        elif isinstance(node.meta.get("val"), _TENSORS):
            try:
                value = self._apply(node)
            except Inexpressible as cause:
                raise self._refusal(node, f" for {cause}") from None
            self.values[node] = value if isinstance(value, list) else self._kept(node, value)

    def _refusal(self, node: Any, detail: str = "") -> UsageError:
        called = node.meta.get("torch_fn", ("", ""))[1].rpartition(".")[2]
        through = f", through {called}" if called and called not in str(node.target) else ""
        return UsageError(
            f"the reference uses {node.target}{detail}{through}, which mxcheck cannot express"
        )

    def _kept(self, node: Any, value: Value) -> Value:
        """A value that is short and used once is written where it is used."""
        text = tidy(value.text)
        if text.isidentifier() or (len(node.users) <= 1 and len(text) <= _LONGEST_INLINE):
            return replace(value, text=text)
        name = self.new_name(node.name)
        self.steps[name] = text
        return replace(value, text=name)

    def _argument(self, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return list(map(self._argument, given))
        if not isinstance(given, torch.fx.Node):
            return given + 0 if isinstance(given, bool) else given
        if given in self.values:
            return self.values[given]
        if not isinstance(given.meta.get("val"), torch.SymInt | torch.SymFloat | int | float):
            raise self._refusal(given)
        return self.sizes.text(given.meta["val"])

    def _cast(self, text: object, source: Any, dtype: Any, is_required: bool) -> str:
        if holds_exactly(dtype, source):
            is_promoted = dtype.is_floating_point and not source.is_floating_point
            return f"maybe({text}, f32)" if is_promoted else format(text)
        if dtype.is_floating_point:
            wide = text if source.is_floating_point else f"maybe({text}, f32)"
            return rounded(wide, dtype, is_required)
        if not source.is_floating_point or dtype == torch.bool:
            return wrapped(text, dtype)
        limits = torch.iinfo(torch.int32 if dtype == torch.int64 else dtype)
        return f"trunc_within({text}, {limits.min}, {limits.max})"

    def _promoted(self, operand: Any, dtype: Any, rounds_numbers: bool) -> Any:
        """Whether PyTorch first rounds an operand to the common type depends on the device."""
        if isinstance(operand, list):
            return [self._promoted(each, dtype, rounds_numbers) for each in operand]
        if isinstance(operand, Value):
            return replace(operand, text=self._cast(operand, operand.dtype, dtype, False))
        is_number = isinstance(operand, int | float) and dtype.is_floating_point
        is_rounded = rounds_numbers and is_number and not _holds(dtype, operand)
        return rounded(operand, dtype, False) if is_rounded else operand

    def _operands(self, name: str, node: Any, arguments: list[Any]) -> list[Any]:
        dtype = node.meta["val"].dtype
        if name in arithmetic.COMPARISONS:
            traced = [getattr(each, "meta", {"val": each})["val"] for each in node.args]
            dtype = torch.result_type(*(1 if isinstance(t, torch.SymInt) else t for t in traced))
        elif dtype == torch.bool:
            return arguments
        rounds_numbers = name in arithmetic.EXACT or name in ("add", "sub")
        first = 1 if name == "where" else 0
        return [*arguments[:first], *self._promoted(arguments[first:], dtype, rounds_numbers)]

    def _converted(self, name: str, text: str, dtype: Any, given: Any, is_required: bool) -> str:
        """What a source of elements makes of the tensor or number that it is given."""
        if name == "arange":
            return self._cast(text, torch.int64, dtype, is_required)
        if name.startswith("empty") or _holds(dtype, given):
            return text
        source = getattr(given, "dtype", torch.float64 if isinstance(given, float) else torch.int64)
        return self._cast(text, source, dtype, is_required)

    def _result(self, name: str, node: Any, text: str, dtype: Any, arguments: list[Any]) -> str:
        """With what its type does to it."""
        if dtype in (torch.bfloat16, torch.float16) and _only_reaches(node, _keeps_type):
            return text  # The output's store makes this rounding.
        is_required = self.roundings_required or _only_reaches(node, _only_picks)
        if name in movement.SOURCES:
            given = arguments[1 if name in ("copy", "fill", "full", "full_like") else 0]
            return self._converted(name, text, dtype, given, is_required)
        may_wrap = name in ("neg", "abs") and not dtype.is_floating_point
        if name in _EXACT and not may_wrap:
            return text
        return (
            rounded(text, dtype, is_required) if dtype.is_floating_point else wrapped(text, dtype)
        )

    def _learn(self, name: str, arguments: list[Any]) -> None:
        for index, length in movement.indexed_axes(name, arguments):
            self.has_indices |= index.is_data
            if index.is_data and not index.inputs:
                self.sizes.keep_at_least(length)
                self.computes_indices = True
            for each in index.inputs:
                self.indexes.setdefault(each, []).append(length)
        if name in arithmetic.NEED_POSITIVE:
            self.positive |= arguments[0].inputs
        tensors = [each for each in arguments if isinstance(each, Value)]
        ends = [
            each.counts_to for each in tensors if each.counts_to and name in arithmetic.COMPARISONS
        ]
        for compared in (each for tensor in tensors if ends for each in tensor.inputs):
            self.has_indices = True
            if name in ("eq", "ne"):
                self.indexes.setdefault(compared, []).append(ends[0])
            else:
                self.lengths[compared] = ends[0]

    def _apply(self, node: Any) -> Any:
        name = operator_name(node.target)
        traced = [each.meta.get("val") for each in (node, *node.all_input_nodes)]
        is_complex = any(torch.is_tensor(each) and each.is_complex() for each in traced)
        if name not in (pairs.OPERATORS if is_complex else OPERATORS):
            raise self._refusal(node, " on complex numbers" * is_complex)
        arguments = self._argument(node.args)
        options = {key: self._argument(value) for key, value in node.kwargs.items()}
        sources = [v for v in map(self.values.get, node.all_input_nodes) if isinstance(v, Value)]
        origin = {
            "is_data": any(each.is_data for each in sources),
            "stored_as": _narrowest(each.stored_as for each in sources),
        }
        result = _each(self.blank(node.meta["val"]), lambda v: replace(v, **origin))
        if str(node.target) == "aten.view.dtype":
            return replace(result, text=viewed_as(arguments[0], result.dtype))
        self._learn(name, arguments)
        if is_complex:
            return replace(result, text=pairs.OPERATORS[name](result, *arguments, **options))
        if name in arithmetic.POINTWISE or name == "cat":
            arguments = self._operands(name, node, arguments)
        if name == "constant_pad_nd":
            arguments[2:] = self._promoted(arguments[2:], result.dtype, True)
        if name in ("add", "sub") and "alpha" in options:
            options["alpha"] = self._promoted(options["alpha"], result.dtype, True)
        if name in movement.VIEWS or name == "_to_copy":
            x = arguments[0]
            result = _each(result, lambda v: replace(v, inputs=x.inputs, counts_to=x.counts_to))
        elif name == "arange":
            result = replace(result, counts_to=result.shape[0])
        if not self.roundings_required and not isinstance(result, list):
            result = replace(result, logits=_logits_of(name, result, arguments))
        texts = OPERATORS[name](result, *arguments, **options)
        if not isinstance(result, list):
            return replace(result, text=self._result(name, node, texts, result.dtype, arguments))
        return [
            replace(part, text=self._result(name, node, text, part.dtype, arguments))
            for part, text in zip(result, texts, strict=True)
        ]


def _each(values: Any, change: Any) -> Any:
    return list(map(change, values)) if isinstance(values, list) else change(values)


def _holds(dtype: Any, given: object) -> bool:
    """Whether it is a number that a floating-point type has."""
    is_number = isinstance(given, int | float) and dtype.is_floating_point
    return is_number and torch.tensor(given, dtype=torch.float64).to(dtype).item() == given


def _narrowest(dtypes: Iterable[Any]) -> Any:
    floats = [each for each in dtypes if each in FLOAT_FORMATS and each != torch.float8_e8m0fnu]
    return max(floats, key=lambda dtype: torch.finfo(dtype).eps, default=None)


def _logits_of(name: str, result: Value, arguments: list[Any]) -> Value | None:
    """A softmax stays one through wide casts, and through views that keep its rows."""
    x = arguments[0] if arguments else None
    if not isinstance(x, Value) or x.shape[-1:] != result.shape[-1:] or result.dtype.itemsize < 2:
        return None
    if name == "_softmax":
        return x if x.axis(arguments[1]) == x.axis(-1) else None
    keeps_rows = name in ("_to_copy", "view", "_unsafe_view", "expand", "clone", "alias")
    if x.logits is None or not keeps_rows or not result.dtype.is_floating_point:
        return None
    return replace(result, text=OPERATORS[name](result, x.logits))


def _keeps_type(node: Any) -> bool:
    is_move = operator_name(node.target) in movement.VIEWS and str(node.target) != "aten.view.dtype"
    return is_move or node.target is operator.getitem


def _only_picks(node: Any) -> bool:
    """Its results are some of its operand's elements, or their magnitudes."""
    name = operator_name(node.target)
    widens = name == "_to_copy" and node.meta["val"].dtype == torch.float32
    return _keeps_type(node) or widens or name in ("abs", "neg", "amax", "amin", "max", "min")


def _only_reaches(node: Any, passes: Callable[[Any], bool]) -> bool:
    """Whether its elements go to outputs alone, and through no nodes but those that pass."""
    readers = [user for user in node.users if isinstance(user.meta.get("val"), _TENSORS)]
    return all(
        user.op == "output" or (passes(user) and _only_reaches(user, passes)) for user in readers
    )
