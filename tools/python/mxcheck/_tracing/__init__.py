"""Turns a PyTorch function into the definition of an operation. See docs/conforms.md."""

import contextlib
import functools
import json
import logging
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind

from .._conforms import Ranges
from .._kernel import signature_of
from .._library import UsageError
from .._naming import name_of
from . import pairs
from .attention import attention_sizes
from .sizes import Sizes
from .values import FORMATS, Value, code_of
from .writer import OPERATORS, Writer, operator_name, tidy

_LARGEST_HEAD = 512


@dataclass(frozen=True)
class TracedTensor:
    name: str
    dtype: Any
    shape: Any
    """In PyTorch's symbols."""
    place: int | None
    """Among the arguments, for an input and for what is written in place of one."""


@dataclass(frozen=True)
class Trace:
    name: str
    text: str
    sizes: Sizes
    inputs: list[TracedTensor]
    outputs: list[TracedTensor]
    has_indices: bool


def flattened(results: Any) -> list[Any]:
    return [each for each in torch.utils._pytree.tree_leaves(results) if each is not None]


class _Reference(torch.nn.Module):
    """Takes the tensors alone. A module stays a child, so that export finds its parameters."""

    def __init__(self, function: Callable[..., Any], examples: Sequence[Any]) -> None:
        super().__init__()
        self.function = function
        self.others = {place: e for place, e in enumerate(examples) if not torch.is_tensor(e)}

    def forward(self, *tensors: Any) -> Any:
        arguments = list(tensors)
        for place, other in self.others.items():
            arguments.insert(place, other)
        return flattened(self.function(*arguments))


@functools.cache
def _decompositions() -> dict[Any, Any]:
    table = torch.export.default_decompositions()
    return {
        op: rule
        for op, rule in table.items()
        if operator_name(op) not in {*OPERATORS, *pairs.OPERATORS} or _is_alias(op)
    }


def _is_alias(op: Any) -> bool:
    """An overload that only calls another, which has the arguments that the tables expect."""
    return operator_name(op) != "scaled_dot_product_attention" and op._can_decompose()


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Export tells of each size that the reference fixes, which is no news here."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


def _export(reference: Any, examples: Sequence[Any], fixed: Collection[tuple[int, int]]) -> Any:
    places = [place for place, each in enumerate(examples) if torch.is_tensor(each)]
    # Fresh and dense, so that the graph assumes nothing of strides or of shared memory.
    tensors = tuple(
        torch.empty_like(examples[place], memory_format=torch.contiguous_format) for place in places
    )
    free = tuple(
        {axis: torch.export.Dim.AUTO for axis in range(x.ndim) if (place, axis) not in fixed}
        for place, x in zip(places, tensors, strict=True)
    )
    try:
        with _quietly():
            exported = torch.export.export(
                _Reference(reference, examples), tensors, dynamic_shapes=(free,), strict=False
            )
            return exported.run_decompositions(dict(_decompositions()))
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"PyTorch cannot export the reference: {type(error).__name__}: {first_line}"
        ) from error


def _parameter_names(reference: Any, count: int) -> list[str]:
    function = reference.forward if isinstance(reference, torch.nn.Module) else reference
    parameters = signature_of(function).parameters.values()
    names = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    return names + [f"x{place}" for place in range(len(names), count)]


def _sizes_of(graph: Any, inputs: list[Any]) -> Sizes:
    """M and N are the first output's first and last, and K is what a product sums over."""
    shapes = [node.meta["val"].shape for node in inputs]
    outputs = [node.meta["val"].shape for node in graph.output_node().args[0]]
    products = [
        [each.meta["val"].shape for each in node.args[1 if "add" in str(node.target) else 0 :][:2]]
        for node in graph.nodes
        if operator_name(node.target).endswith("mm")
    ]
    # Not every product's operator checks this while it is traced.
    ties = [(a[-1], b[-2]) for a, b in products]
    attended = attention_sizes(graph)
    if attended:
        return Sizes(shapes, *attended)
    ends = [shape for shape in outputs[:1] if len(shape) > 1] + [shape for shape in shapes if shape]
    columns = [shape[-1] for shape in ends]
    rows = [shape[0] for shape in ends if len(shape) > 1]
    return Sizes(shapes, {"K": [summed for summed, _ in ties], "N": columns, "M": rows}, ties)


def _integer_range(example: Any, may_grow: bool) -> tuple[int, int]:
    """All values of the bits that the example uses, which its type does not say."""
    least, most = (int(end) for end in torch.aminmax(example.long()))
    if not -(2**31) <= least <= most < 2**31:
        raise UsageError("an example holds integers that do not fit in 32 bits")
    if example.dtype == torch.bool:
        return 0, 1
    if not may_grow:
        return least, most
    span = 1 << max(most, -least - 1).bit_length()
    return (0 if least >= 0 else -span), span - 1


def _range_of(name: str, example: Any, writer: Writer) -> tuple[object, object] | None:
    if name in writer.indexes and not example.dtype.is_floating_point:
        return 0, tidy(functools.reduce("min({}, {})".format, writer.indexes[name]) + " - 1")
    if example.is_floating_point() or example.is_complex():
        return (2.0**-14, "inf") if name in writer.positive else None
    least, most = _integer_range(example, not writer.computes_indices or example.itemsize == 1)
    return (
        (min(int(example.min()), 1), tidy(writer.lengths[name]))
        if name in writer.lengths
        else (least, most)
    )


def _format_of(name: str, dtype: Any) -> str:
    if dtype not in FORMATS:
        raise UsageError(f"{name} is {dtype}, which is none of mxcheck's formats")
    return FORMATS[dtype]


def _input_line(value: Value, limits: tuple[object, object] | None) -> str:
    shape = ", ".join(json.dumps(text) if "," in text else text for text in map(tidy, value.shape))
    stated = "" if limits is None else f", range: {json.dumps(limits)}"
    return (
        f"  {value.text}: {{type: {_format_of(value.text, value.dtype)}, shape: [{shape}]{stated}}}"
    )


def _size_lines(sizes: Sizes, attends: bool) -> list[str]:
    swept = {
        size.name: list(dict.fromkeys([size.example, size.least, 3 * size.least]))
        for size in sizes.free
        if size.name.islower()
    }
    dimensions = [size for size in sizes.free if size.name.isupper()]
    rules = [f"{size.name}%{size.multiple}" for size in dimensions if size.multiple > 1]
    rules += [f"{size.name}>={size.least}" for size in dimensions if size.least > size.multiple]
    if attends:
        rules += [f"K<={max(_LARGEST_HEAD, s.example)}" for s in dimensions if s.name == "K"]
    return [f"sweep: {json.dumps(swept)}"] * bool(swept) + [f"sizes: {', '.join(rules)}"] * bool(
        rules
    )


def _write_steps(exported: Any, writer: Writer, names: dict[Any, str]) -> None:
    held = {**exported.state_dict, **exported.constants}
    targets = {spec.arg.name: spec.target for spec in exported.graph_signature.input_specs}
    for node in exported.graph.nodes:
        if node in names:
            writer.add_input(node, names[node])
        elif node.op == "placeholder" and node.users:
            writer.add_constant(node, held[targets[node.name]])
        elif node.op == "call_function":
            writer.add(node)


def _outputs(exported: Any, writer: Writer, inputs: dict[str, TracedTensor]) -> Any:
    """Each with its line: those that are returned, and then the arguments that are changed."""
    specs = exported.graph_signature.output_specs
    found: list[tuple[TracedTensor, str]] = []
    for spec, node in zip(specs, exported.graph.output_node().args[0], strict=True):
        value = writer.values.get(node)
        if not isinstance(value, Value) or spec.target not in (None, *inputs):
            raise UsageError("the reference may return tensors, and change only its arguments")
        old = inputs.get(spec.target) if spec.kind == OutputKind.USER_INPUT_MUTATION else None
        name = writer.new_name(f"new_{old.name}" if old else f"out{len(found) or ''}")
        dtype = value.dtype
        if dtype == torch.float8_e8m0fnu:
            value = Value(tidy(code_of(value)), torch.uint8)
        line = f"  {name}: {{type: {_format_of(name, value.dtype)}, value: {json.dumps(value.text)}"
        line += f", replaces: {old.name}}}" if old else "}"
        found.append(
            (TracedTensor(name, dtype, node.meta["val"].shape, old.place if old else None), line)
        )
    if not found:
        raise UsageError("the reference returns no tensor, and changes none")
    return sorted(found, key=lambda each: each[0].place is not None)


def trace(
    reference: Callable[..., Any],
    examples: Sequence[Any],
    roundings_required: bool = False,
    ranges: Ranges | None = None,
    fixed: Collection[tuple[int, int]] = (),
) -> Trace:
    """`fixed` has the axes that keep their sizes, each after its argument's place."""
    places = [place for place, each in enumerate(examples) if torch.is_tensor(each)]
    if not places or any(examples[place].numel() == 0 for place in places):
        raise UsageError("the examples need a tensor, and none of them may be empty")
    exported = _export(reference, examples, fixed)
    given = {
        s.arg.name for s in exported.graph_signature.input_specs if s.kind == InputKind.USER_INPUT
    }
    nodes = [
        node for node in exported.graph.nodes if node.op == "placeholder" and node.name in given
    ]
    writer = Writer(_sizes_of(exported.graph, nodes), roundings_required)
    parameters = _parameter_names(reference, len(examples))
    inputs = {
        node.name: TracedTensor(writer.new_name(parameters[place]), val.dtype, val.shape, place)
        for node, place in zip(nodes, places, strict=True)
        for val in [node.meta["val"]]
    }
    _write_steps(exported, writer, {node: inputs[node.name].name for node in nodes})
    outputs = _outputs(exported, writer, inputs)

    stated = dict(ranges or {})
    name = Writer(writer.sizes, False).new_name(f"traced_{name_of(reference)}".lower())
    lines = [
        f"name: {name}",
        *_size_lines(writer.sizes, bool(attention_sizes(exported.graph))),
        "inputs:",
    ]
    for node, place in zip(nodes, places, strict=True):
        limits = stated.pop(parameters[place], None) or stated.pop(place, None)
        value = writer.values[node]
        lines.append(_input_line(value, limits or _range_of(value.text, examples[place], writer)))
    if stated:
        raise UsageError(f"ranges has {next(iter(stated))!r}, which is no tensor of the reference")
    lines += ["steps:"] * bool(writer.steps)
    lines += [f"  {step}: {json.dumps(text)}" for step, text in writer.steps.items()]
    lines += ["outputs:", *(line for _, line in outputs), ""]
    tensors = [tensor for tensor, _ in outputs]
    return Trace(
        name, "\n".join(lines), writer.sizes, list(inputs.values()), tensors, writer.has_indices
    )
