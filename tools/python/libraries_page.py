"""Rewrites the tables of docs/libraries.md for one device. tools/libraries runs it."""

import importlib.metadata
import itertools
import multiprocessing
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mxcheck
import torch
from mxcheck import libraries, torchao

PAGE = Path(__file__).resolve().parents[2] / "docs/libraries.md"
INPUTS = "f32", "bf16", "f16"
DOMAINS = "ordinary", "finite", "full"
HARMS = "less accurate", "value lost", "NaN or Inf invented or hidden"
# The cases need not be large, and PyTorch on a CPU is slow.
SIZES = "M<=256,N<=1024"
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64)
E4M3 = torch.arange(127, dtype=torch.uint8).view(torch.float8_e4m3fn).double()


@dataclass(frozen=True)
class Quantizer:
    package: str
    name: str
    kernel: Callable[..., Any]
    case: str
    inputs: tuple[str, ...] = INPUTS
    device: str = "cpu"


def on_gpu(package: str, name: str, kernel: Callable[..., Any], case: str) -> Quantizer:
    return Quantizer(package, name, kernel, case, device="cuda")


QUANTIZERS = [
    Quantizer("compressed-tensors", "MXFP4", libraries.compressed_tensors, "cast:fmt=e2m1"),
    Quantizer("compressed-tensors", "MXFP8", libraries.compressed_tensors, "cast:fmt=e4m3"),
    Quantizer("compressed-tensors", "NVFP4", libraries.compressed_tensors, "nvfp4_cast:levels=2"),
    Quantizer("compressed-tensors", "FP8 1x128", libraries.compressed_tensors, "fp8_cast:fmt=e4m3"),
    Quantizer("nvidia-modelopt", "MXFP4", libraries.modelopt, "cast:fmt=e2m1"),
    Quantizer("nvidia-modelopt", "MXFP8", libraries.modelopt, "cast:fmt=e4m3"),
    Quantizer("nvidia-modelopt", "NVFP4", libraries.modelopt, "nvfp4_cast:levels=2"),
    Quantizer("nvidia-modelopt", "FP8 1x128", libraries.modelopt, "fp8_cast:fmt=e4m3"),
    Quantizer("torchao", "MXFP8", torchao.to_mx, "cast:fmt=e4m3,rule=rceil", ("f32", "bf16")),
    Quantizer("torchao", "NVFP4", torchao.nvfp4_quantize, "nvfp4_cast:levels=2", ("f32", "bf16")),
    Quantizer("torchao", "FP8 by rows", libraries.torchao_float8, "fp8_cast:scale=outer"),
    Quantizer("transformers", "FP8 128x128", libraries.transformers_fp8, "fp8_cast:scale=block128"),
    Quantizer("amd-quark", "fake MXFP4", libraries.quark, "cast:fmt=e2m1,fake=on,rule=even"),
    on_gpu("vllm", "FP8 1x128, CUDA", libraries.vllm_fp8, "fp8_cast:fmt=e4m3"),
    on_gpu("vllm", "FP8 1x128, Triton", libraries.vllm_fp8_triton, "fp8_cast:fmt=e4m3"),
    on_gpu("vllm", "triton_kernels MXFP8", libraries.triton_kernels, "cast:fmt=e4m3"),
    on_gpu("vllm", "triton_kernels MXFP4", libraries.triton_kernels, "cast:fmt=e2m1"),
    on_gpu("sglang", "FP8 1x128, CUDA", libraries.sglang, "fp8_cast:fmt=e4m3"),
    on_gpu("sglang", "MXFP8, CUDA", libraries.sglang, "cast:fmt=e4m3"),
    on_gpu("sglang", "MXFP8, Triton", libraries.sglang_triton, "cast:fmt=e4m3"),
    on_gpu("torchao", "FP8 1x128, Triton", libraries.torchao_triton, "fp8_cast:fmt=e4m3"),
]


def nan_scale() -> str | None:
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    halves = torch.full((1, 1, 1, 16), 0x11, dtype=torch.uint8)
    y = convert_moe_packed_tensors(halves, torch.full((1, 1, 1), 255, dtype=torch.uint8)).max()
    return None if y.isnan() else f"0.5 under the NaN scale comes back as {y:.6g}"


def subnormal_factor() -> str | None:
    a, b = (torch.eye(64, dtype=torch.bfloat16) * 2.0**power for power in (-127, 127))
    d = (a @ b.t())[0, 0]
    return None if d == 1 else f"2^-127 times 2^127 gives {d:.6g}; this depends on the CPU"


OTHERS: list[tuple[str, Callable[..., Any], str, Callable[[], str | None]]] = [
    (
        "transformers' MXFP4 weights",
        libraries.transformers_mxfp4,
        "dequantize:fmt=e2m1,out=bf16,convention=any",
        nan_scale,
    ),
    ("`Tensor.to`", libraries.tensor_to, "convert:in=f32,out=e4m3,convention=any", lambda: None),
    ("`torch.matmul`", libraries.matmul, "gemm:a=bf16,out=bf16", subnormal_factor),
]


def decoded(x: Any, case: mxcheck.Case, outputs: Any) -> tuple[Any, Any, Any]:
    """Values, scales and the format's magnitudes, by PyTorch alone."""
    if case.keys.get("fake") == "on":
        # It shows no scales, so this is the largest that any rule gives.
        amax = x.abs().unflatten(1, (-1, 32)).amax(2).repeat_interleave(32, 1)
        return outputs.double(), amax.log2().ceil().exp2() / 4, E2M1
    data, scale, *amax = outputs
    is_fp4 = case.keys.get("fmt", "e2m1") == "e2m1"
    if is_fp4:
        data = data.view(torch.uint8).long()
        codes = torch.stack([data & 15, data >> 4], dim=-1).flatten(1)
        data = torch.cat([E2M1, -E2M1])[codes]
    if case.op == "cast":
        scale = scale.view(torch.float8_e8m0fnu)
    scale = scale.double() * (amax[0].double() / 2688 if amax else 1)
    for axis in 0, 1:
        scale = scale.repeat_interleave(data.shape[axis] // scale.shape[axis], axis)
    return data.double() * scale, scale, E2M1 if is_fp4 else E4M3


def confirmed(grade: str, x: Any, case: mxcheck.Case, outputs: Any) -> str | None:
    """What shows that harm, in words; or None if these plain tests do not see it."""
    x = x.double()
    y, scale, grid = decoded(x, case, outputs)
    error = (y - x).abs()
    nearest = y
    if grade == HARMS[2]:
        shows = (
            (x.isfinite() & ~y.isfinite()) if x.isfinite().all() else (~x.isfinite() & y.isfinite())
        )
    elif not x.isfinite().all():
        return None
    elif grade == HARMS[1]:
        shows = (error > x.abs().max() / 16) & (error > x.abs() / 3)
        if case.op == "fp8_cast":
            shows |= (x.abs() > 464 * scale) & (scale > 0)  # half a step past E4M3's largest
    else:
        nearest = grid[((x / scale).abs()[..., None] - grid).abs().argmin(-1)] * scale * x.sign()
        shows = error > 1.001 * (nearest - x).abs()
        if case.keys.get("fake") == "on":
            shows &= x.abs() <= 3 * scale  # above that, a smaller scale may clip
    if not shows.any():
        return None
    at = torch.unravel_index(torch.where(shows, x.abs().nan_to_num(), -1).argmax(), x.shape)
    other = f", though {nearest[at]:.6g} is nearer" if grade == HARMS[0] else ""
    zeros = ", in a block of zeros," if x[at] == 0 and not x[at[0]].any() else ""
    return f"{x[at]:.6g}{zeros} comes back as {y[at]:.6g}{other}"


def confirm(
    quantizer: Quantizer, contract: str, judged: dict[str, Any], folder: Path
) -> str | None:
    """Calls the library again on the shrunken input."""
    seen = []

    def recorded(x: Any, case: mxcheck.Case) -> Any:
        outputs = quantizer.kernel(x, case=case)
        with_scales = isinstance(outputs, list | tuple)
        on_host = [each.cpu() for each in outputs] if with_scales else outputs.cpu()
        seen.append(confirmed(judged["harm"]["grade"], x.cpu(), case, on_host))
        return outputs

    for finding in judged["diagnosis"]:
        if finding["shrunk"]:
            file = finding["shrunk"]["file"]
            mxcheck.check(
                recorded,
                contract,
                framework="torch",
                device=quantizer.device,
                golden=file,
                report=folder / "again",
            )
    return next(filter(None, seen), None)


def run(kernel: Callable[..., Any], contract: str, device: str, folder: Path) -> mxcheck.Result:
    result = mxcheck.check(
        kernel, contract, framework="torch", device=device, sizes=SIZES, report=folder
    )
    if result.outcome == "NOT CHECKED" or any(case["verdict"] == "error" for case in result.cases):
        raise RuntimeError(result.summary)
    return result


def harms(quantizer: Quantizer, contract: str, folder: Path) -> dict[str, str | None]:
    """From each grade that it fails at to what confirms that."""
    result = run(quantizer.kernel, contract, quantizer.device, folder / "level")
    found: dict[str, str | None] = {}
    failures = [case for case in result.cases if case["verdict"] == "fail"]
    for judged in sorted(failures, key=lambda case: case["harm"]["extremity"]):
        grade = judged["harm"]["grade"]
        found[grade] = found.get(grade) or confirm(quantizer, contract, judged, folder)
    return found


def habits_of(quantizer: Quantizer) -> str:
    """The keys that `habits` adds for bf16 input."""
    case = f"{quantizer.case},in=bf16,domain=ordinary"
    contract: str = mxcheck.habits(
        quantizer.kernel, case, framework="torch", device=quantizer.device, sizes=SIZES
    )["contract"]
    return contract.partition("domain=ordinary,")[2].replace("|", "\\|")


def rows_for(quantizer: Quantizer, folder: Path) -> tuple[str, list[str]]:
    """Its row of verdicts, and those of its faults, each under the narrowest domain that has it."""
    widest = dict.fromkeys(INPUTS, "not taken")
    faults: dict[tuple[str, str], tuple[str, list[str]]] = {}
    for wide in quantizer.inputs:
        widest[wide] = "none"
        reported = set()
        for domain in DOMAINS:
            contract = f"{quantizer.case},in={wide},convention=any,domain={domain}"
            found = harms(quantizer, contract, folder)
            if not found:
                widest[wide] = domain
            for grade, words in found.items():
                if words and grade not in reported:
                    reported.add(grade)
                    faults.setdefault((domain, grade), (words, []))[1].append(wide)
    name = f"{quantizer.package} {quantizer.name}"
    rows = []
    for domain, grade in itertools.product(DOMAINS, reversed(HARMS)):
        if (domain, grade) in faults:
            words, inputs = faults[domain, grade]
            rows.append(row(name, domain, grade, ", ".join(inputs), words))
    version = importlib.metadata.version(quantizer.package)
    return row(name, version, *widest.values(), f"`{habits_of(quantizer)}`"), rows


def other_rows(folder: Path) -> Iterator[str]:
    for name, kernel, case, shows in OTHERS:
        passed = [
            domain for domain in DOMAINS if run(kernel, f"{case},domain={domain}", "cpu", folder)
        ]
        widest = passed[-1] if passed else "none"
        yield row(name, f"`{case}`", widest, "" if widest == "full" else shows() or "not confirmed")


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def rows_in_a_new_folder(quantizer: Quantizer) -> tuple[str, list[str]]:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        verdict, faults = rows_for(quantizer, Path(folder))
    print(verdict, *faults, sep="\n", flush=True)
    return verdict, faults


def with_table(page: str, heading: str, rows: list[str]) -> str:
    """With these as the rows of the first table under the heading."""
    table = re.compile(r"^\|---.*\n((?:\|.*\n)*)", re.MULTILINE).search(page, page.index(heading))
    assert table
    return page[: table.start(1)] + "".join(f"{each}\n" for each in rows) + page[table.end(1) :]


def main(device: str) -> None:
    chosen = [quantizer for quantizer in QUANTIZERS if quantizer.device == device]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        rows = list(pool.map(rows_in_a_new_folder, chosen))
    where = "on a CPU" if device == "cpu" else "on a GPU"
    page = with_table(PAGE.read_text(), f"Quantizers {where}", [verdict for verdict, _ in rows])
    page = with_table(page, f"Faults {where}", [fault for _, faults in rows for fault in faults])
    if device == "cpu":
        with tempfile.TemporaryDirectory() as folder:
            page = with_table(page, "Other operations on a CPU", list(other_rows(Path(folder))))
    PAGE.write_text(page)


if __name__ == "__main__":
    main(*sys.argv[1:])
