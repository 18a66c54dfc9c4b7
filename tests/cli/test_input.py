import re
import struct
import subprocess

import h5py
import numpy as np
import pytest
from support import (
    FAULTY,
    bf16_bits,
    golden_of,
    mxcheck,
    normal,
    only_case,
    report,
    run,
    write_safetensors,
)


def as_npy(path, x):
    with open(path, "wb") as file:
        np.save(file, x)


def as_hdf5(path, x, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("layer/weight", data=x, **options)


def as_npy_version_3(path, x):
    with open(path, "wb") as file:
        np.lib.format.write_array(file, x, version=(3, 0))


def swapped(x):
    return x.astype(x.dtype.newbyteorder(">"))


WRITERS = {
    "npy": as_npy,
    "npy 3.0": as_npy_version_3,
    "npy big-endian": lambda path, x: as_npy(path, swapped(x)),
    "npy Fortran order": lambda path, x: as_npy(path, np.array(x, order="F")),
    "hdf5": as_hdf5,
    "hdf5 big-endian": lambda path, x: as_hdf5(path, swapped(x)),
    "hdf5 compressed": lambda path, x: as_hdf5(path, x, compression="gzip" if x.ndim else None),
    "safetensors": lambda path, x: write_safetensors(path, {"w": (f"F{8 * x.itemsize}", x)}),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((), np.float32),
        ((70,), np.float16),
        ((5, 40), np.float64),
        ((2, 3, 4, 33), np.float16),
        ((3, 7, 29, 8300), np.float32),
    ],
)
def test_any_rank_and_any_way_of_saving_gives_the_same_matrix(tmp_path, writer, shape, dtype):
    x = normal(*shape, dtype=dtype)
    WRITERS[writer](tmp_path / "tensor", x)
    read = only_case(golden_of(tmp_path, "--input", tmp_path / "tensor"))["input/x"]
    wanted = x.view(np.uint16) if dtype == np.float16 else x.astype(np.float32)
    assert np.array_equal(read, wanted.reshape(-1, shape[-1] if shape else 1))


def test_lzf_on_data_that_it_does_compress(tmp_path):
    x = np.tile(normal(1, 64), (300, 4))
    as_hdf5(tmp_path / "tensor", x, compression="lzf")
    assert (tmp_path / "tensor").stat().st_size < x.nbytes / 4
    read = only_case(golden_of(tmp_path, "--input", tmp_path / "tensor"))["input/x"]
    assert np.array_equal(read, x)


def test_each_tensor_of_a_checkpoint_is_a_case(tmp_path):
    tensors = {
        "a.weight": ("BF16", bf16_bits(normal(40, 64))),
        "empty": ("F32", normal(0, 8)),
        "ids": ("I64", np.arange(4)),
    }
    first = write_safetensors(tmp_path / "1.safetensors", tensors)
    second = write_safetensors(
        tmp_path / "2.safetensors", {"b/ias": ("F16", normal(9, dtype="f2"))}
    )
    arguments = ["--input", first, "--input", second, "--case", "cast:fmt=e2m1,axis=both"]
    cases = report(tmp_path / "report", *arguments)["cases"]
    assert [(case["tensor"], case["verdict"]) for case in cases] == [
        ("a.weight", "pass"), ("empty", "pass"), ("ids", "unsupported"), ("b/ias", "pass"),
    ]  # fmt: skip
    assert "in=bf16,fmt=e2m1,rule=floor,axis=both" in cases[0]["case"]
    assert "I64" in cases[2]["reason"]
    assert len(golden_of(tmp_path, *arguments)) == 3
    run("--golden", tmp_path / "golden.h5")
    assert "twice" in run("--input", first, "--input", first, status=2)


def test_a_stated_format_rounds_the_tensor_and_says_so(tmp_path):
    as_npy(tmp_path / "x", np.float32([1 + 2**-8, 1 + 3 * 2**-8, 3.4e38]))
    arguments = ["--input", tmp_path / "x", "--case", "cast:in=bf16"]
    assert only_case(golden_of(tmp_path, *arguments))["input/x"].tolist() == [
        [0x3F80, 0x3F82, 0x7F80]
    ]
    assert "rounded" in run(*arguments)


def test_integers_are_bit_patterns_only_if_that_is_said(tmp_path):
    bits = bf16_bits(normal(4, 32))
    as_npy(tmp_path / "x", bits)
    assert "in=bf16" in run("--input", tmp_path / "x", status=2)
    stated = golden_of(tmp_path, "--input", tmp_path / "x", "--case", "cast:in=bf16")
    assert np.array_equal(only_case(stated)["input/x"], bits)


def test_a_strange_name_replays(tmp_path):
    name = "it's $(a), b=<c>\n%é"
    tensors = {name: ("F32", normal(8, 64)), "other": ("F32", normal(8, 64))}
    path = write_safetensors(tmp_path / "my 'model'\t.safetensors", tensors)
    arguments = ["--plugin", FAULTY, "--kernel", "floor_rule", "--case", "cast:rule=rceil"]
    command = re.search(r"replay: (.*)", run("--input", path, *arguments, status=1)).group(1)
    again = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert "0 passed, 1 failed" in again.stdout


LIES = {
    "needs 2048 bytes": lambda h: h["a"].update(shape=[8, 64]),
    "outside the file": lambda h: h["b"].update(data_offsets=[1024, 4096]),
    "overlap": lambda h: h["b"].update(data_offsets=[0, 1024]),
    "over the limit": lambda h: h["a"].update(shape=[2**40, 2**40]),
    "negative": lambda h: h["a"].update(shape=[-4, -64]),
    "rank": lambda h: h["a"].update(shape=[1] * 40),
    "needs dtype": lambda h: h["a"].pop("dtype"),
}


@pytest.mark.parametrize("cause", LIES)
def test_a_lying_safetensors_header(tmp_path, cause):
    tensors = {name: ("F32", normal(4, 64)) for name in "ab"}
    assert cause in run(
        "--input", write_safetensors(tmp_path / "x", tensors, LIES[cause]), status=2
    )


@pytest.mark.parametrize("writer", ["npy", "hdf5", "safetensors"])
def test_truncation(tmp_path, writer):
    WRITERS[writer](tmp_path / "x", normal(16, 64))
    contents = (tmp_path / "x").read_bytes()
    for size in [4, 9, 30, len(contents) - 1]:
        (tmp_path / "x").write_bytes(contents[:size])
        assert "truncated" in run("--input", tmp_path / "x", status=2)


def test_other_files_are_named(tmp_path):
    np.savez(tmp_path / "x.npz", x=normal(4))
    (tmp_path / "huge").write_bytes(struct.pack("<Q", 2**60) + b"{}")
    (tmp_path / "empty").touch()
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("x", shape=(100000, 100000), dtype="f4", chunks=True)
    for name, cause in [
        ("x.npz", "zip archive"),
        ("huge", "claims a header"),
        ("empty", "empty"),
        ("hollow.h5", "never written"),
        ("absent", "No such file"),
        (".", "not a regular file"),
    ]:
        assert cause in mxcheck("list", "--input", tmp_path / name, status=2)
