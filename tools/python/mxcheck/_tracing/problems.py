"""A reference as the user gives it: a function, or a definition of FlashInfer-Bench's kind."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .._conforms import Ranges
from .._library import PathName, UsageError
from . import Trace, trace


@dataclass(frozen=True)
class Problem:
    reference: Callable[..., Any]
    fixed: set[tuple[int, int]]
    """The constant axes, each after its argument's place."""
    roundings_required: bool
    ranges: Ranges | None

    def trace(self, examples: Sequence[Any]) -> Trace:
        return trace(self.reference, examples, self.roundings_required, self.ranges, self.fixed)


def _read(definition: PathName | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(definition, Mapping):
        return definition
    try:
        read: Mapping[str, Any] = json.loads(Path(definition).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the definition {os.fsdecode(definition)}: {error}") from None
    return read


def _constant_axes(name: str, stated: Any, example: Any, axes: Mapping[str, Any]) -> list[int]:
    shape = stated["shape"]
    if shape is None:
        return []
    dtype = f"torch.{stated['dtype']}"
    if not torch.is_tensor(example) or example.ndim != len(shape) or str(example.dtype) != dtype:
        raise UsageError(f"the definition's {name} is {dtype} {shape}, and the example is not")
    constants = {
        place: int(axis if str(axis).isdigit() else axes[axis]["value"])
        for place, axis in enumerate(shape)
        if str(axis).isdigit() or axes[axis]["type"] == "const"
    }
    for place, size in constants.items():
        if example.shape[place] != size:
            raise UsageError(
                f"the definition's {shape[place]} is {size}, not {example.shape[place]}"
            )
    return list(constants)


def _defined(definition: Any, examples: Sequence[Any]) -> tuple[Any, set[tuple[int, int]]]:
    """Its function and its constant axes. This runs its source, as importing it would."""
    read = _read(definition)
    try:
        inputs, axes = read["inputs"], read["axes"]
        if len(inputs) != len(examples):
            raise UsageError(f"the definition needs an example of each of {', '.join(inputs)}")
        fixed = {
            (place, axis)
            for place, (name, stated) in enumerate(inputs.items())
            for axis in _constant_axes(name, stated, examples[place], axes)
        }
        source, name = read["reference"], read["name"]
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"the definition is not FlashInfer-Bench's: it lacks {error}") from None
    names: dict[str, Any] = {"__name__": "definition"}
    exec(compile(source, f"<the reference of {name}>", "exec"), names)
    if "run" not in names:
        raise UsageError("the definition's reference has no function named run")
    names["run"].__name__ = name
    return names["run"], fixed


def problem_of(
    given: Any, examples: Sequence[Any], roundings: str, ranges: Ranges | None
) -> Problem:
    if roundings not in ("optional", "required"):
        raise UsageError(f"roundings is 'optional' or 'required', not {roundings!r}")
    reference, fixed = (given, set()) if callable(given) else _defined(given, examples)
    return Problem(reference, fixed, roundings == "required", ranges)
