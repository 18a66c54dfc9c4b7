"""Checks, hunts, habits and timings of a Python callable."""

import functools
import json
import math
import operator
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _bindings as c
from ._kernel import UNGUARDED, Case, Declared, PythonKernel
from ._library import (
    PathName,
    UsageError,
    c_seed,
    call_or_raise,
    callbacks,
    encoded,
    library,
    take_summary,
    texts,
)
from ._naming import name_of, origin_of
from ._reports import ReportFolder

_OUTCOMES = {c.MXC_PASS: "PASS", c.MXC_FAIL: "FAIL", c.MXC_NOT_CHECKED: "NOT CHECKED"}
BF16_AS_BITS = (
    "NumPy has no bf16, so the kernel got uint16 bit patterns. "
    'Read them with mxcheck.decode(x, "bf16"), or state f32 in the case.\n'
)


@dataclass(frozen=True, repr=False)
class Result:
    outcome: str
    """PASS, FAIL or NOT CHECKED, as in report.json."""
    summary: str
    _folder: Path | ReportFolder
    cases: list[dict[str, Any]] = field(default_factory=list)
    """As in report.json."""

    @property
    def passed(self) -> bool:
        return self.outcome == "PASS"

    @property
    def report(self) -> Path:
        """The folder with report.json, junit.xml, summary.md, index.html and shrunken failures."""
        if isinstance(self._folder, Path):
            return self._folder
        self._folder.pin()
        return self._folder.path

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.outcome, self.summary, self.report, self.cases)

    @property
    def declined(self) -> dict[str, str]:
        return {
            case["case"]: case["reason"] for case in self.cases if case["verdict"] == "unsupported"
        }

    @property
    def causes(self) -> dict[str, Path | None]:
        """Each named cause, with the golden file that it was shrunk to."""
        found: dict[str, Path | None] = {}
        for finding in (finding for case in self.cases for finding in case["diagnosis"]):
            if finding["is_cause"] and not found.get(finding["text"]):
                found[finding["text"]] = finding["shrunk"] and Path(finding["shrunk"]["file"])
        return found

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.summary


def literal(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return json.dumps(os.fsdecode(value), ensure_ascii=False)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return name_of(value) if callable(value) else repr(value)


def _keywords(**values: Any) -> str:
    """Those that are not at their defaults, as in a call of `check`."""
    defaults = check.__kwdefaults__ or {}
    stated = {name: value for name, value in values.items() if value != defaults.get(name)}
    return "".join(f", {name}={literal(value)}" for name, value in stated.items())


def _paths(given: PathName | Iterable[PathName]) -> list[PathName]:
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not paths:
        raise UsageError("input names no file")
    return paths


def _replay(settings: str, replay: Any) -> str:
    """An mxc_replay as a call of `check`, which ends with `settings`."""
    inputs = [os.fsdecode(path) for path in replay.inputs.items[: replay.inputs.count]]
    source = _keywords(
        input=inputs[0] if len(inputs) == 1 else inputs or None,
        golden=replay.golden and os.fsdecode(replay.golden),
        known_failures=replay.known_failures and os.fsdecode(replay.known_failures),
    )
    return f"check(..., case={literal(os.fsdecode(replay.case_text))}{source}{settings})"


def _replay_writer(kernel: PythonKernel | None, settings: str) -> dict[str, Any]:
    """As a member of an mxc_request. A built-in kernel is replayed by the command."""
    write = kernel and kernel.text_callback(functools.partial(_replay, settings))
    return callbacks(c.mxc_request, write_replay=write)


def submit_request(function: Any, kernel: PythonKernel | None, request: Any) -> tuple[str, str]:
    """Gives an mxc_request to mxc_run or mxc_bench. Returns the outcome and the summary."""

    def submit(subject: Any) -> tuple[str, str]:
        request.subject = subject
        result = function(request)
        summary = take_summary(result)
        if result.error.text:
            raise UsageError(summary + result.error.text.decode(errors="replace"))
        return _OUTCOMES[result.outcome], summary

    return kernel.under_check(submit) if kernel else submit(c.mxc_subject())


def _run_in(
    function: Any, kernel: PythonKernel, request: Any, folder: Path | ReportFolder
) -> Result:
    path = folder if isinstance(folder, Path) else folder.path
    request.report = encoded(path)
    outcome, summary = submit_request(function, kernel, request)
    # A passing check's own folder will be gone by the time that anyone reads this.
    if outcome != "PASS" or isinstance(folder, Path):
        summary += f"report: {os.fsencode(path / 'index.html').decode(errors='replace')}\n"
    if not kernel.is_guarded:
        summary += f"{UNGUARDED}\n"
    cases = json.loads((path / "report.json").read_bytes())["cases"]
    is_all_wrong = len(cases) > 1 and all(each["verdict"] == "fail" for each in cases)
    if is_all_wrong and kernel.got_bf16_as_bits:
        summary += BF16_AS_BITS
    return Result(outcome, summary, folder if outcome == "PASS" else path, cases)


def run_request(
    function: Any, kernel: PythonKernel, request: Any, report: PathName | None
) -> Result:
    if report:
        return _run_in(function, kernel, request, Path(report))
    folder = ReportFolder()
    try:
        result = _run_in(function, kernel, request, folder)
    except BaseException:
        folder.remove()
        raise
    if not result.passed:
        folder.keep()
    return result


def check(
    fn: Callable[..., Any],
    case: str,
    level: str | None = None,
    *,
    framework: str = "numpy",
    device: str = "cpu",
    accumulator: Declared | None = None,
    sizes: str | None = None,
    only: bool = False,
    seed: int = 0,
    input: PathName | Iterable[PathName] | None = None,
    skip: str | Iterable[str] | None = None,
    golden: PathName | None = None,
    report: PathName | None = None,
    baseline: PathName | None = None,
    known_failures: PathName | None = None,
    fail_fast: bool = False,
) -> Result:
    """Checks `fn` under the contract `case`, on a level's shapes and data, or on a file's.

    `fn` takes the operation's inputs and returns its outputs, which `mxcheck list OPERATION` shows.
    They are NumPy arrays, with bit patterns for the formats that NumPy lacks; or with
    `framework="torch"`, tensors on `device`. The result is true only for a pass.

    With no `level` that is L1, or all that `golden` holds for the contract.
    """
    kernel = PythonKernel(fn, framework, device, accumulator, sizes)
    inputs = None if input is None else _paths(input)
    skips = [skip] if isinstance(skip, str) else list(skip or ())
    files = {"golden": golden, "baseline": baseline, "known_failures": known_failures}
    terms = _keywords(framework=framework, device=device, accumulator=accumulator, sizes=sizes)
    chosen = _keywords(
        level=level,
        only=only,
        seed=seed,
        input=inputs,
        skip=skips or None,
        fail_fast=fail_fast,
        **files,
    )
    call = f"mxcheck.check({origin_of(fn)}, {literal(case)}{chosen}{terms})"
    request = c.mxc_request(
        case_text=encoded(case),
        level=None if level is None else encoded(str(level)),
        only=bool(only),
        fail_fast=bool(fail_fast),
        seed=c_seed(seed),
        inputs=texts(inputs or ()),
        skips=texts(skips),
        command=call.encode(errors="replace"),
        **{name: encoded(path) for name, path in files.items()},
        **_replay_writer(kernel, f", seed={seed}{terms}"),
    )
    return run_request(library().mxc_run, kernel, request, report)


def hunt(
    fn: Callable[..., Any],
    case: str,
    seconds: float | None = None,
    *,
    draws: int | None = None,
    framework: str = "numpy",
    device: str = "cpu",
    accumulator: Declared | None = None,
    sizes: str | None = None,
    path: Callable[[Case], object] | None = None,
    seed: int | None = None,
    out: PathName | None = None,
    report: PathName | None = None,
    known_failures: PathName | None = None,
    fail_fast: bool = False,
) -> Result:
    """Searches fresh shapes, strides and data under the contract `case` for one that `fn` fails.

    It lasts for `seconds`, 60 by default, or for a number of `draws`. With no `seed`, each hunt
    draws other cases. `path` names the code path that a case takes, so that rare ones get more
    draws. `out` is a suite file to write the finds to.
    """
    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError(f"seconds is a number above 0, not {seconds!r}")
    if draws is not None and not 0 < operator.index(draws) < 2**64:
        raise UsageError(f"draws is a whole number above 0, not {draws!r}")
    length = _keywords(seconds=seconds, draws=draws)
    kernel = PythonKernel(fn, framework, device, accumulator, sizes, path)
    terms = _keywords(framework=framework, device=device, accumulator=accumulator, sizes=sizes)
    request = c.mxc_request(
        case_text=encoded(case),
        seconds=seconds or 0,
        draws=draws or 0,
        seed=c_seed(seed or 0),
        is_seeded=seed is not None,
        fail_fast=bool(fail_fast),
        out=encoded(out),
        known_failures=encoded(known_failures),
        command=f"mxcheck.hunt({origin_of(fn)}, {literal(case)}{length}{terms})".encode(
            errors="replace"
        ),
        **_replay_writer(kernel, f", seed={seed or 0}{terms}"),
    )
    return run_request(library().mxc_hunt, kernel, request, report)


def habits(
    fn: Callable[..., Any],
    case: str = "cast",
    *,
    framework: str = "numpy",
    device: str = "cpu",
    sizes: str | None = None,
    out: PathName | None = None,
) -> dict[str, str]:
    """A cast's habits, in words and as the convention that it follows, which `out` is a file for.

    `check` takes the "contract" as it is. "misfit" is empty unless some outputs fit no convention.
    """
    found = c.mxc_cast_habits()
    PythonKernel(fn, framework, device, sizes=sizes).under_check(
        lambda subject: call_or_raise(
            library().mxc_habits, subject, encoded(case), encoded(out), found
        )
    )
    names = "rule", "ties", "NaN", "Inf", "zeros", "convention", "contract", "misfit"
    return {name: getattr(found, name.lower()).decode() for name in names}


def _bench(kernel: PythonKernel | None, case: str, terms: str) -> str:
    request = c.mxc_request(case_text=encoded(case), **_replay_writer(kernel, terms))
    outcome, table = submit_request(library().mxc_bench, kernel, request)
    if outcome != "PASS":
        raise UsageError(table.strip())
    return table


def bench(fn: Callable[..., Any] | None, case: str) -> str:
    """Checks a PyTorch GPU kernel on one case and times it; None times the built-in kernels."""
    kernel = None if fn is None else PythonKernel(fn, "torch", "cuda")
    return _bench(kernel, case, _keywords(framework="torch", device="cuda"))
