"""Two implementations on the same cases."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _bindings as c
from ._check import Result, check, submit_request
from ._golden import decode
from ._kernel import PythonKernel
from ._library import UsageError, c_seed, encoded, library
from ._naming import name_of

_GRADES = (
    "same value",
    "equally near",
    "less accurate",
    "value lost",
    "NaN or Inf invented or hidden",
    "crash, error or stray write",
)
_Judged = dict[str, Any]  # a case of report.json


@dataclass(frozen=True)
class Difference:
    """A case on which the two give other bits. `worse` names one that does more harm."""

    case: str
    grade: str
    worse: str | None
    example: str | None
    extremity: float


@dataclass(frozen=True, repr=False)
class Comparison:
    """True if the two gave the same bits on every case that both took."""

    compared: int
    differences: list[Difference]
    """The worst first, and within a grade the least extreme."""
    nearer: str | None
    """The name of the one whose results on normal data are nearer to the exact values."""
    summary: str
    results: tuple[Result, Result]

    @property
    def grade(self) -> str | None:
        return self.differences[0].grade if self.differences else None

    def __bool__(self) -> bool:
        return not self.differences

    def __repr__(self) -> str:
        return self.summary


def _rank(judged: _Judged) -> int:
    if judged["verdict"] == "error":
        return len(_GRADES) - 1
    return _GRADES.index(judged["harm"]["grade"]) if judged["harm"] else 0


def _energy(judged: _Judged) -> tuple[float, float]:
    """Of the exact values, and of the kernel's errors."""
    if judged["sums"]:
        return float(judged["sums"]["signal"]), float(judged["sums"]["noise"])
    for loss in judged["quantization_loss"].values():
        return float(loss["signal"]), float(judged["input_noise"])
    return float(judged["kernel_error"]["signal"]), float(judged["kernel_error"]["noise"])


def _difference(pair: tuple[_Judged, _Judged], names: tuple[str, str]) -> Difference:
    ranks = [_rank(judged) for judged in pair]
    worst = pair[ranks[1] > ranks[0]]
    rank = max(ranks)
    if rank <= 1:
        # Outputs with the same values have the same errors, against the reference and the input.
        errors = [(judged["kernel_error"]["noise"], _energy(judged)) for judged in pair]
        are_references = not pair[0]["sums"] and errors[0][0] == errors[1][0] == 0
        rank = int(not are_references and errors[0] != errors[1])
    harm = worst["harm"] or {"example": worst["reason"], "extremity": 0}
    is_apart = rank > 1 and ranks[0] != ranks[1]
    return Difference(
        worst["case"],
        _GRADES[rank],
        names[ranks[1] > ranks[0]] if is_apart else None,
        (harm["example"] or worst["reason"]) if rank > 1 else None,
        float(harm["extremity"]),
    )


def _outputs(kernel: PythonKernel, case: str, seed: int) -> dict[str, tuple[str, NDArray[Any]]]:
    kernel.outputs = {}
    request = c.mxc_request(case_text=encoded(case), seed=c_seed(seed))
    submit_request(library().mxc_run, kernel, request)
    return kernel.outputs


def _places(kernels: list[PythonKernel], case: str, seed: int, names: tuple[str, str]) -> list[str]:
    """A line for each output that differs, with its first such element."""
    first, second = (_outputs(kernel, case, seed) for kernel in kernels)
    lines = []
    for name in sorted(first.keys() & second.keys()):
        a, b = (decode(codes, format) for format, codes in (first[name], second[name]))
        apart = ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))
        if apart.any():
            at = tuple(np.argwhere(apart)[0])
            lines.append(
                f"  {name}: {apart.sum()} of {apart.size} differ; {name}[{','.join(map(str, at))}]"
                f" is {a[at]:.9g} from {names[0]}, and {b[at]:.9g} from {names[1]}"
            )
    return lines


def _accuracy(
    pairs: list[tuple[_Judged, _Judged]], names: tuple[str, str]
) -> tuple[str | None, list[str]]:
    normal = [pair for pair in pairs if pair[0]["case"].endswith("data=normal")] or pairs
    measured = [pair for pair in normal if all(each["verdict"] != "error" for each in pair)]
    if not measured:
        return None, []
    largest = max(measured, key=lambda pair: pair[0]["elements"])
    (signal, noise), (_, other) = map(_energy, largest)
    nearer = None if noise == other else names[other < noise]
    ratios = [signal / each if each else math.inf for each in (noise, other)]
    figures = ", ".join(
        f"{name} {10 * math.log10(ratio) if ratio > 0 else -math.inf:.3f} dB"
        for name, ratio in zip(names, ratios, strict=True)
    )
    data = largest[0]["case"].rpartition(",")[2]
    return nearer, [f"SQNR on {data}: {figures}; {nearer or 'neither'} is nearer"]


def _under_any(case: str) -> str:
    """Habits are no harm, so each is graded as a sound quantizer."""
    operation, _, keys = case.partition(":")
    if "convention" in keys.lower() or operation.strip().lower() in ("swizzle", "unswizzle", "mma"):
        return case
    return f"{operation}:convention=any,{keys}".rstrip(",")


def compare(
    f: Callable[..., Any],
    g: Callable[..., Any],
    case: str,
    level: str | None = None,
    *,
    framework: str = "numpy",
    device: str = "cpu",
    sizes: str | None = None,
    seed: int = 0,
) -> Comparison:
    """Where `f` and `g` differ under the contract `case`, how much harm that does, and which is
    nearer to the exact values."""
    names = (name_of(f), name_of(g)) if name_of(f) != name_of(g) else ("the first", "the second")
    first, second = (
        check(
            fn, _under_any(case), level, framework=framework, device=device, sizes=sizes, seed=seed
        )
        for fn in (f, g)
    )
    others = {judged["case"]: judged for judged in second.cases}
    pairs = [(judged, others[judged["case"]]) for judged in first.cases if judged["case"] in others]
    pairs = [pair for pair in pairs if all(each["verdict"] != "unsupported" for each in pair)]
    if not any(each["elements"] for pair in pairs for each in pair):
        raise UsageError("no case with elements was run by both; `sizes` can state what both take")
    differences = [
        _difference(pair, names)
        for pair in pairs
        if pair[0]["output_digest"] != pair[1]["output_digest"]
    ]
    differences.sort(key=lambda found: (-_GRADES.index(found.grade), int(found.extremity)))
    kernels = [PythonKernel(fn, framework, device, sizes=sizes) for fn in (f, g)]
    lines = []
    for grade in reversed(_GRADES):
        alike = [found for found in differences if found.grade == grade]
        if alike:
            blamed = " and ".join(sorted({found.worse for found in alike if found.worse}))
            lines += [f"{grade}{blamed and f' in {blamed}'}: {len(alike)} of {len(pairs)} cases"]
            lines += [f"  such as {alike[0].case}", *_places(kernels, alike[0].case, seed, names)]
            lines += [f"  {alike[0].example}"] if alike[0].example else []
    nearer, accuracy = _accuracy(pairs, names)
    verdict = f"{names[0]} and {names[1]} differ on {len(differences)} of {len(pairs)} cases"
    summary = "\n".join([*lines, *accuracy, verdict, ""])
    return Comparison(len(pairs), differences, nearer, summary, (first, second))
