"""The checks that make up one call of assert_conforms."""

import contextlib
import functools
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import torch

from .. import _bindings as c
from .._check import Result, literal, run_request
from .._conforms import define
from .._golden import dense
from .._kernel import PythonKernel
from .._library import PathName, UsageError, c_seed, callbacks, encoded, library, texts
from .._naming import origin_of
from . import Trace
from .calls import TracedKernel, laid_out_like, stored, tiled
from .problems import Problem

# Of the inputs of a shape that gets every data pattern.
_MOST_ELEMENTS = 1 << 22


@dataclass(frozen=True)
class Run:
    traced: Trace
    examples: Sequence[Any]
    case: str
    level: str | None = None
    sizes: str | None = None
    golden: PathName | None = None
    is_on_examples: bool = False
    is_retraced: bool = False

    def of(self, function: Callable[..., Any], seed: int, report: PathName | None) -> Result:
        define(f"the trace of {self.traced.name}", text=self.traced.text)
        subject = TracedKernel(function, self.traced, self.examples, may_refuse=self.is_retraced)
        kernel = PythonKernel(subject, "torch", subject.device, sizes=self.sizes)
        write_replay = kernel.text_callback(functools.partial(self._replay, seed))
        with tempfile.TemporaryDirectory(prefix="mxcheck-") as folder:
            request = c.mxc_request(
                case_text=encoded(self.case),
                level=encoded(self.level),
                seed=c_seed(seed),
                inputs=texts([self._saved_examples(folder)] if self.is_on_examples else []),
                golden=encoded(self.golden),
                command=f"mxcheck.assert_conforms({origin_of(function)}, ...)".encode(
                    errors="replace"
                ),
                **callbacks(c.mxc_request, write_replay=write_replay),
            )
            return run_request(library().mxc_run, kernel, request, report)

    def _saved_examples(self, folder: str) -> Path:
        path = Path(folder, "examples.h5")
        with h5py.File(path, "w") as file:
            for tensor in self.traced.inputs:
                file[tensor.name] = dense(stored(self.examples[tensor.place or 0]))[0]
        return path

    def _replay(self, seed: int, replay: Any) -> str:
        if self.is_retraced or (self.is_on_examples and not replay.golden):
            return "the same call"
        golden = f", golden={literal(os.fsdecode(replay.golden))}" if replay.golden else ""
        return (
            f"assert_conforms(..., case={literal(replay.case_text.decode())}{golden}, seed={seed})"
        )


def _pins(traced: Trace, sizes: str | None) -> tuple[str, str | None]:
    """As keys for the sizes past the third, and as a kernel's `sizes` for the others."""
    if sizes and sizes.strip().lower() == "fixed":
        sizes = ",".join(f"{size.name}={size.example}" for size in traced.sizes.free)
    rules = [rule.strip() for rule in (sizes or "").split(",") if rule.strip()]
    keys = [rule for rule in rules if rule[0] in "dD"]
    return "".join(f",{key}" for key in keys), ", ".join(r for r in rules if r not in keys) or None


def _shape_keys(sizes: dict[str, int]) -> str:
    shape = "x".join(str(sizes.get(name, 1)) for name in ("MNK" if "K" in sizes else "MN"))
    return f"shape={shape}" + "".join(f",{n}={size}" for n, size in sizes.items() if n.islower())


def _thin_runs(traced: Trace, examples: Sequence[Any], keys: str, level: str) -> list[Run]:
    """All data at the examples' sizes but with few rows, unless that is still too large."""
    sizes = {size.name: size.example for size in traced.sizes.free}
    sizes |= {s.name: min(s.example, 4 * s.least) for s in traced.sizes.free if s.name == "M"}
    values = traced.sizes.values(sizes)
    count = sum(math.prod(traced.sizes.shape_at(each.shape, values)) for each in traced.inputs)
    run = Run(traced, examples, f"{traced.name}:{keys},{_shape_keys(sizes)}", level)
    return [run] if count <= _MOST_ELEMENTS else []


def _resized(example: Any, old: int, new: int) -> Any:
    if not torch.is_tensor(example):
        return example
    shape = [new if size == old else size for size in example.shape]
    return laid_out_like(example, tiled(example, math.prod(shape)).reshape(shape))


def _other_examples(problem: Problem, traced: Trace, examples: Sequence[Any]) -> Iterator[Any]:
    """Calls such as len(x) fix a size in the trace, though the function takes any."""
    tensors = [examples[tensor.place or 0] for tensor in traced.inputs]
    stated = [traced.sizes.text(size).strip("()") for each in traced.inputs for size in each.shape]
    pinned = {int(text) for text in stated if text.isdigit()}
    pinned -= {1, *(examples[place].shape[axis] for place, axis in problem.fixed)}
    # An index that suits one size may lie outside another.
    for old in [] if traced.has_indices else sorted(pinned):
        for new in 1, 33, 2 * old + 1, 3 * old:
            count = sum(
                math.prod(new if size == old else size for size in x.shape) for x in tensors
            )
            if count <= 16 * _MOST_ELEMENTS:
                yield [_resized(example, old, new) for example in examples]


def planned_runs(
    problem: Problem,
    traced: Trace,
    examples: Sequence[Any],
    keys: str,
    level: str,
    sizes: str | None,
) -> list[Run]:
    contract = f"{traced.name}:{keys}"
    own = _shape_keys({size.name: size.example for size in traced.sizes.free})
    runs = [Run(traced, examples, f"{contract},{own}", is_on_examples=True)]
    if not sizes:
        runs += _thin_runs(traced, examples, keys, level)
        for others in _other_examples(problem, traced, examples):
            with contextlib.suppress(UsageError):  # The function does fix that size.
                thin = _thin_runs(problem.trace(others), others, keys, level)
                runs += [replace(run, is_retraced=True) for run in thin]
    pinned, rules = _pins(traced, sizes)
    return [*runs, Run(traced, examples, contract + pinned, level, rules)]


def _note_on_reference(failed: Result, run: Run, reference: Any, seed: int) -> str:
    """If it fails too, then PyTorch is the less accurate, or the trace does not hold there."""
    first = next((each["case"] for each in failed.cases if each["verdict"] == "fail"), None)
    if first is None:
        return ""
    # After a sticky fault of the kernel's, nothing more can run.
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(UsageError, RuntimeError):
        cases = replace(run, case=first).of(reference, seed, folder).cases
        if any(each["verdict"] == "fail" for each in cases):
            return f"PyTorch's own run of the reference also fails {first}\n"
    return ""


def first_failure(
    runs: list[Run], kernel: Any, reference: Any, seed: int, report: PathName | None
) -> Result:
    """Or else the last result. Only that needs evidence: examples may be zeros, or be declined."""
    for run in runs:
        try:
            result = run.of(kernel, seed, report)
        except UsageError as error:
            if run.is_on_examples and "over the limit" in str(error):
                raise UsageError(f"{error}; give smaller examples, since sizes are swept") from None
            raise
        if result.outcome == "FAIL":
            break
    inputs = run.traced.text.partition("inputs:\n")[2].splitlines()[: len(run.traced.inputs)]
    legend = "\n".join([f"{run.traced.name} takes", *inputs, ""])
    note = _note_on_reference(result, run, reference, seed)
    return replace(result, summary=result.summary + note + legend)
