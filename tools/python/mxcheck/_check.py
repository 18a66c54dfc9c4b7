"""Running mxcheck's commands on a Python callable."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._kernel import UNGUARDED, PythonKernel
from ._library import run_command

PathName = str | os.PathLike[str]


class UsageError(Exception):
    """A case, a level or a file that mxcheck cannot use."""

    def __init__(self, output: str) -> None:
        super().__init__(output.strip().removeprefix("mxcheck: "))


@dataclass(frozen=True, repr=False)
class Result:
    passed: bool
    summary: str
    report: Path
    """The folder with report.json, junit.xml, summary.md, index.html and any shrunken failures."""
    cases: list[dict[str, Any]] = field(default_factory=list)
    """As in report.json."""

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


def _kernel_for(fn: Callable[..., Any], case: str, framework: str, device: str) -> PythonKernel:
    return PythonKernel(fn, case.partition(":")[0].strip(), framework, device)


def check(
    fn: Callable[..., Any],
    case: str,
    level: str = "L1",
    *,
    framework: str = "numpy",
    device: str = "cpu",
    only: bool = False,
    seed: int = 0,
    input: PathName | None = None,
    golden: PathName | None = None,
    report: PathName | None = None,
    baseline: PathName | None = None,
    known_failures: PathName | None = None,
) -> Result:
    """Checks `fn` under the contract `case`, on a level's shapes and data, or on a file's."""
    kernel = _kernel_for(fn, case, framework, device)
    arguments: list[PathName] = ["run", f"--case={case}", f"--seed={seed}"]
    files = {
        "input": input,
        "golden": golden,
        "baseline": baseline,
        "known-failures": known_failures,
    }
    for flag, path in files.items():
        arguments += [f"--{flag}", path] if path else []
    if not input and not golden:
        arguments += ["--contract", f"--{'only' if only else 'level'}={level}"]
    folder = Path(report or tempfile.mkdtemp(prefix="mxcheck-"))
    status, output = kernel.run_command([*arguments, "--report", folder])
    if not re.search("^report: ", output, re.MULTILINE):
        if not report and not any(folder.iterdir()):
            folder.rmdir()
        raise UsageError(output)
    summary = output if kernel.is_guarded else f"{output}{UNGUARDED}\n"
    return Result(
        status == 0, summary, folder, json.loads((folder / "report.json").read_text())["cases"]
    )


def _printed(outcome: tuple[int, str]) -> str:
    status, output = outcome
    if status != 0:
        raise UsageError(output)
    return output


def habits(
    fn: Callable[..., Any], case: str = "cast", *, framework: str = "numpy", device: str = "cpu"
) -> dict[str, str]:
    """An MX cast's rule, its ties, and what it makes of NaN, Inf and zero blocks."""
    output = _printed(
        _kernel_for(fn, case, framework, device).run_command(["habits", f"--case={case}"])
    )
    return dict(re.findall(r"^  (\w+): (.*)$", output, re.MULTILINE))


def bench(fn: Callable[..., Any] | None, case: str) -> str:
    """Checks a PyTorch GPU kernel on one case and times it; None times the built-in kernels."""
    arguments = ["bench", f"--case={case}"]
    return _printed(
        run_command(arguments)
        if fn is None
        else _kernel_for(fn, case, "torch", "cuda").run_command(arguments)
    )
