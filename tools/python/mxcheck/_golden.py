"""Reference values, and golden files."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from . import _library
from ._check import PathName, UsageError
from ._library import FORMATS, library, unit_bytes

Tensors = dict[str, dict[str, NDArray[Any]]]


def _run(*arguments: PathName) -> None:
    """In a process of its own, so that a kernel under check can ask for reference values."""
    command = [sys.executable, "-I", _library.__file__, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise UsageError(done.stderr)


def open_golden(path: PathName) -> dict[str, Tensors]:
    """Checks a golden file and reads it: `cases[text]["expected"]["data"]`."""
    _run("list", "--golden", path)
    return _read_golden(path)


def _read_golden(path: PathName) -> dict[str, Tensors]:
    with h5py.File(path, "r") as file:
        return {
            np.asarray(group.attrs["case"], dtype=str).item(): {
                part: {name: dataset[()] for name, dataset in tensors.items()}
                for part, tensors in group.items()
            }
            for group in file.values()
        }


def reference(case: str, *, seed: int = 0, **inputs: NDArray[Any]) -> Tensors:
    """The `input` and `expected` tensors of one case: of these inputs, or else of its own data."""
    with tempfile.TemporaryDirectory() as folder:
        source, golden = Path(folder, "inputs.h5"), Path(folder, "golden.h5")
        with h5py.File(source, "w") as file:
            file.update(inputs)
        if not inputs and "shape" not in case.lower():
            raise UsageError("reference needs inputs, or a case with a shape")
        given = [f"--input={source}"] if inputs else []
        _run("golden", f"--case={case}", f"--seed={seed}", "--out", golden, *given)
        cases = _read_golden(golden)
    if len(cases) != 1:
        raise UsageError(f"these inputs make {len(cases)} cases of {case}, not one")
    return cases.popitem()[1]


def decode(codes: NDArray[Any], format: str) -> NDArray[np.float64]:
    """The values of bit patterns. FP4 is unpacked along the last axis."""
    width = unit_bytes(format)
    if format not in FORMATS or format in ("int32", "int64") or codes.itemsize != width:
        raise ValueError(f"cannot decode {codes.dtype} as {format!r}")
    bits = codes.astype(codes.dtype.newbyteorder("="), copy=False).view(f"u{width}")
    if format == "f32":
        with np.errstate(invalid="ignore"):
            return bits.view(np.float32).astype(np.float64)
    if format == "e2m1":
        bits = np.stack([bits & 15, bits >> 4], axis=-1).reshape(
            *bits.shape[:-1], 2 * bits.shape[-1]
        )
    values: NDArray[np.float64] = np.ctypeslib.as_array(
        library().mxc_format_values(format.encode()), (256**width,)
    )[bits]
    return values
