"""Runs the built command, and makes files for it."""

import json
import os
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MXCHECK_BUILD", ROOT / "build")).resolve()
MXCHECK = BUILD / "mxcheck"
FAULTY = BUILD / "tests/libfaulty.so"
FAULTY_GEMM = BUILD / "tests/libfaulty_gemm.so"
FAULTY_ROPE = BUILD / "tests/libfaulty_rope.so"
DRIFTING = BUILD / "tests/libdrifting.so"
MODELS = BUILD / "tests/libmodels.so"
FAULTY_GROUPS = BUILD / "tests/libfaulty_groups.so"
FAULTY_SIZES = BUILD / "tests/libfaulty_sizes.so"
FAULTY_TRAINING = BUILD / "tests/libfaulty_training.so"
FAULTY_OUTPUTS = BUILD / "tests/libfaulty_outputs.so"
SANITIZED = "MXCHECK_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
NIGHTLY = os.environ.get("MXCHECK_NIGHTLY") == "1"
SEEDS = range(100 if NIGHTLY else 5)
# For a run that is to pass: a pull request has an even share of its cases, and the night has all.
SHARE = [] if NIGHTLY else ["--shard", "11/12"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


def mxcheck(*arguments, status=0, **options):
    """Returns all that the command printed, having checked its exit status."""
    done = subprocess.run(
        [MXCHECK, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options
    )
    output = done.stdout + done.stderr
    assert done.returncode == status, output[-3000:]
    return output


def run(*arguments, **options):
    return mxcheck("run", "--device", "cpu", *arguments, **options)


def report(folder, *arguments, **options):
    run("--report", folder, *arguments, **options)
    return read_report(folder)


def read_report(folder):
    return json.loads((folder / "report.json").read_text())


def timeless(results):
    """A report without what differs between two runs of the same cases."""
    cases = [{**case, "seconds": 0} for case in results["cases"]]
    for finding in (finding for case in cases for finding in case["diagnosis"]):
        finding["shrunk"] = None
    return {**results, "cases": cases, "seconds": 0, "command": ""}


def read_golden(path):
    """{case text: {"input/x": array, ...}}"""
    with h5py.File(path, "r") as file:
        return {
            group.attrs["case"]: {
                f"{folder}/{name}": dataset[()]
                for folder in group
                for name, dataset in group[folder].items()
            }
            for group in file.values()
        }


def golden_of(folder, *arguments):
    mxcheck("golden", "--out", folder / "golden.h5", *arguments)
    return read_golden(folder / "golden.h5")


def verify_outputs(folder, outputs, status):
    """Verifies {name: array} as the outputs of the one case in the folder's golden.h5."""
    (case,) = read_golden(folder / "golden.h5")
    with h5py.File(folder / "results.h5", "w") as file:
        for name, array in outputs.items():
            file[f"{case}/output/{name}"] = array
    return mxcheck("verify", folder / "golden.h5", folder / "results.h5", status=status)


def expected_of(tensors):
    return {name[9:]: array for name, array in tensors.items() if name.startswith("expected/")}


def only_case(cases):
    (tensors,) = cases.values()
    return tensors


def write_safetensors(path, tensors, edit=lambda header: None):
    """`tensors` maps a name to (dtype, array); `edit` may spoil the header."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, array) in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": list(array.shape), "data_offsets": offsets}
        data += array.tobytes()
    edit(header)
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def bf16_bits(values):
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def e4m3_values(codes):
    exponent, fraction = (codes >> 3 & 15).astype(int), (codes & 7) / 8
    magnitude = np.where(exponent, (1 + fraction) * 2.0 ** (exponent - 7), fraction * 2.0**-6)
    return np.where(codes & 128, -magnitude, magnitude)
