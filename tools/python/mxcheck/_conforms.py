"""Operations that users define, as a file or as a PyTorch function."""

from collections.abc import Callable, Mapping
from typing import Any

from . import _bindings as c
from ._check import Result, submit_request
from ._library import PathName, UsageError, c_seed, call_or_raise, encoded, library

Reference = Callable[..., Any] | PathName | Mapping[str, Any]
Ranges = Mapping[str | int, tuple[float, float]]


def define(path: PathName | None = None, *, text: str | None = None) -> str:
    """Adds the operation of a YAML file, or of its text, to this process. Returns its name."""
    if path is None and text is None:
        raise UsageError("define needs a file or a text")
    name: bytes = call_or_raise(library().mxc_define, encoded(path), encoded(text))
    return name.decode()


def mutants(case: str, level: str | None = None, *, seed: int = 0) -> str:
    """Which mistakes in a defined operation the cases of a level would catch, as a table."""
    request = c.mxc_request(case_text=encoded(case), level=encoded(level), seed=c_seed(seed))
    return submit_request(library().mxc_mutants, None, request)[1]


def trace(
    reference: Reference, *examples: Any, roundings: str = "optional", ranges: Ranges | None = None
) -> str:
    """The YAML definition of a PyTorch function, for `define` and for `--op`."""
    from ._tracing.problems import problem_of

    return problem_of(reference, examples, roundings, ranges).trace(examples).text


def assert_conforms(
    kernel: Callable[..., Any],
    reference: Reference,
    *examples: Any,
    level: str = "L1",
    sizes: str | None = None,
    domain: str = "ordinary",
    math: str = "default",
    accum: str = "declared",
    roundings: str = "optional",
    ranges: Ranges | None = None,
    seed: int = 0,
    case: str | None = None,
    golden: PathName | None = None,
    report: PathName | None = None,
) -> Result:
    """Holds `kernel` to what the PyTorch function `reference` allows, with no tolerance to choose.

    Both take the examples in order. The kernel runs on them, and then on the level's shapes and
    data. Raises AssertionError with the summary unless it passes. See docs/conforms.md.
    """
    __tracebackhide__ = True
    from ._tracing.problems import problem_of
    from ._tracing.runs import Run, first_failure, planned_runs

    problem = problem_of(reference, examples, roundings, ranges)
    traced = problem.trace(examples)
    keys = f"domain={domain},math={math},accum={accum},strides=dense"
    if case:
        runs = [Run(traced, examples, case, golden=golden)]
    else:
        runs = planned_runs(problem, traced, examples, keys, level, sizes)
    result = first_failure(runs, kernel, problem.reference, seed, report)
    if not result.passed:
        raise AssertionError(result.summary.rstrip())
    return result
