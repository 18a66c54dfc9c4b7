"""Writes valid inputs for each fuzz target to start from: seeds.py MXCHECK FOLDER."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SUITES = Path(__file__).resolve().parents[2] / "suites/builtin"


def case_texts(command):
    listed = subprocess.check_output([command, "list", "--level", "L4"]).splitlines()
    return [line.split()[0] for line in listed[::40]] + [
        b"cast:data=@a%20b,shape=4x4",
        b"cast:in=f32,data=maxima,shape=whole",
        b"gemm:a=e4m3,accum=hopper-p128,shape=1x1x64",
        b"mma:in=e4m3,accum=unit.l8.f20.p17.e130.nearest.thenc,shape=1x1",
    ]


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue().removeprefix(b"\x93NUMPY")


def safetensors(dtype, shape):
    entry = {"dtype": dtype, "shape": shape, "data_offsets": [0, 8]}
    empty = {"dtype": "F32", "shape": [0, 3], "data_offsets": [8, 8]}
    return json.dumps({"__metadata__": {}, "a": entry, "b": empty}).encode() + b"\n" + bytes(8)


def golden_attributes(version):
    tensors = b"vbf16\n\nfe4m3\n\nve8m0\nvxxh3:c44bdff4074eecdb\n"
    return version + b"vcast:shape=1x32\n" + tensors


def reports(command, folder):
    for case in "cast:shape=1x32", "gemm:shape=2x2x64", "stochastic_cast:shape=32x128":
        subprocess.check_output([command, "run", "--case", case, "--report", folder])
        yield Path(folder, "report.json").read_bytes()
    lost = ["--baseline", Path(__file__).parents[1] / "cli/baseline_v1.json"]
    subprocess.run([command, "report", folder, *lost, "--report", folder], capture_output=True)
    yield Path(folder, "report.json").read_bytes()


def main(command, folder):
    lines = [line for path in SUITES.iterdir() for line in path.read_bytes().splitlines()]
    arrays = [np.ones((2, 3, 2), kind) for kind in ("<f4", ">f2", "f8", "u1", "i8")]
    seeds = {
        "case_text": case_texts(command),
        "suite_file": [b"level: L1\nsweeps:\n" + line for line in lines if line.endswith(b"}")],
        "npy": [npy(array) for array in [*arrays, arrays[0].T, np.float32(1)]],
        "safetensors": [
            safetensors(*entry)
            for entry in [("BF16", [2, 2]), ("F64", []), ("F4", [2, 8]), ("F6_E2M3", [2, 5])]
        ],
        "shard_index": [b'{"weight_map": {"w": "m-01-of-02.safetensors", "v": "a/b-1-of-2"}}'],
        "golden_attributes": [golden_attributes(version) for version in (b"i1\ni1\n", b"\n\n")],
        "report": list(reports(command, Path(folder, "seed-report"))),
        "convention": [
            b"base: torchao\nties: away\nfp8: {amax: 'max(a, 1e-10)', element: T(x/(s*r))}"
        ],
        "definition": [path.read_bytes() for path in SUITES.glob("../ops/definitions/*.yaml")],
        "ledger": [
            b"failures:\n- {case: [cast, 'gemm:a=e4m3'], reason: r, cause: c, verdict: error}"
        ],
        "hex": [b"3f80 0_0 // two\n@3 ffff /* and\n */ @2 1\r\n"],
    }
    for target, inputs in seeds.items():
        Path(folder, target).mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(inputs):
            Path(folder, target, f"seed-{number}").write_bytes(contents)


if __name__ == "__main__":
    main(*sys.argv[1:])
