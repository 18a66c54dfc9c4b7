"""A product's inputs from a file."""

import subprocess

import h5py
import numpy as np
import pytest
from support import golden_of, normal, only_case, report, run, verify_outputs, write_safetensors

DTYPES = {"a": "F8_E4M3", "b": "F8_E4M3", "a_scale": "F8_E8M0", "b_scale": "F8_E8M0"}


def inputs_of(tensors):
    return {name[6:]: array for name, array in tensors.items() if name.startswith("input/")}


@pytest.mark.parametrize(
    "keys",
    [
        "a=bf16,b=bf16",
        "a=e5m2,b=e4m3,scale=scalar",
        "a=e4m3,b=e4m3,scale=outer",
        "a=e4m3,b=e4m3,scale=block128",
        "a=e2m3,b=e2m1,scale=mx",
        "a=e2m1,b=e2m1,scale=nvfp4",
        "a=bf16,b=e2m1,scale=mx,scales=blocked",
    ],
)
def test_a_golden_files_inputs_give_its_result_again(tmp_path, keys):
    """The shape takes two chunks, so scales are read from the middle of their tensors too."""
    original = only_case(golden_of(tmp_path, "--case", f"gemm:{keys},shape=130x16500x34"))
    names = {"uint8": "U8", "uint16": "U16", "float32": "F32"}
    tensors = {
        name: (names[array.dtype.name], array) for name, array in inputs_of(original).items()
    }
    path = write_safetensors(tmp_path / "in.safetensors", tensors)
    again = only_case(golden_of(tmp_path, "--input", path, "--case", f"gemm:{keys}"))
    assert again.keys() == original.keys()
    assert all(np.array_equal(again[name], original[name]) for name in original)


@pytest.fixture(scope="module")
def mxfp8(tmp_path_factory):
    tensors = only_case(
        golden_of(tmp_path_factory.mktemp("mx"), "--case", "gemm:scale=mx,shape=4x6x64")
    )
    return {name: (DTYPES[name], array) for name, array in inputs_of(tensors).items()}


def test_formats_come_from_the_file(tmp_path, mxfp8):
    path = write_safetensors(tmp_path / "in.safetensors", mxfp8)
    (case,) = report(tmp_path, "--input", path, "--case", "gemm:scale=mx")["cases"]
    assert case["case"].startswith("gemm:a=e4m3,b=e4m3,")
    assert "shape=4x6x64" in case["case"]


def test_packed_fp4_counts_its_elements(tmp_path):
    def in_elements(header):
        for name in "ab":
            header[name]["shape"][1] *= 2

    ones = ("F4", np.full((2, 3), 0x22, np.uint8))
    path = write_safetensors(tmp_path / "in.safetensors", {"a": ones, "b": ones}, in_elements)
    assert (
        only_case(golden_of(tmp_path, "--input", path, "--case", "gemm"))["expected/d"] == 6
    ).all()


def test_hdf5_in_another_byte_order(tmp_path):
    with h5py.File(tmp_path / "in.h5", "w") as file:
        for name in "ab":
            file[name] = np.full((3, 16), 0x38, np.uint8)
            file[name].attrs["format"] = "E4M3"
            file[f"{name}_scale"] = np.array([1, 2, 3], ">f4")
    tensors = only_case(
        golden_of(tmp_path, "--input", tmp_path / "in.h5", "--case", "gemm:scale=outer")
    )
    assert np.array_equal(tensors["expected/d"], 16 * np.outer([1, 2, 3], [1, 2, 3]))


BYTES = np.zeros((6, 64), np.uint8)


@pytest.mark.parametrize(
    ("change", "keys", "cause"),
    [
        ({"b": None}, "scale=mx", "tensor 'b' is missing"),
        ({"a": None}, "scale=mx", "tensor 'a' is missing"),
        ({"b_scale": None}, "scale=mx", "tensor 'b_scale' is missing"),
        ({}, "scale=none", "there is a tensor 'a_scale'"),
        ({"b": ("F8_E4M3", BYTES[:, :32])}, "scale=mx", "tensor 'b' is 6x32, but"),
        ({}, "scale=mx,shape=5x6x64", "tensor 'a' is 4x64, but"),
        ({"b_scale": ("U8", BYTES[:2, :6])}, "scale=mx", "tensor 'b_scale' is 2x6, but"),
        ({}, "scale=mx,scales=blocked", "tensor 'a_scale' has 8 elements, but this case needs 512"),
        (
            {"a_scale": ("F32", normal(4, 2))},
            "scale=mx",
            "tensor 'a_scale' is F32, but scale=mx needs e8m0",
        ),
        ({}, "scale=outer", "tensor 'a_scale' is F8_E8M0, but scale=outer needs f32"),
        ({}, "b=e5m2,scale=mx", "tensor 'b' is F8_E4M3, but the case has b=e5m2"),
        ({"b": ("U8", BYTES)}, "scale=mx", "say with b="),
        ({"b": ("I32", BYTES.astype(np.int32))}, "scale=mx", "tensor 'b' is I32"),
        ({"a": ("F32", normal(4, 64))}, "scale=mx", "'a' is F32 and takes no scales"),
        ({"alpha": ("F32", normal(1))}, "scale=mx", "there is a tensor 'alpha'"),
    ],
)
def test_a_mistake_names_its_tensor(tmp_path, mxfp8, change, keys, cause):
    tensors = {name: tensor for name, tensor in (mxfp8 | change).items() if tensor}
    path = write_safetensors(tmp_path / "in.safetensors", tensors)
    assert cause in run("--input", path, "--case", f"gemm:{keys}", status=2)


@pytest.mark.parametrize("scale", ["none", "scalar", "block128", "mx", "nvfp4"])
def test_wide_factors_are_cast_as_the_contract_says(tmp_path, scale):
    a, b = normal(8, 256) * 1000, normal(24, 256)[8:] / 100
    path = write_safetensors(tmp_path / "in.safetensors", {"a": ("F32", a), "b": ("F32", b)})
    d = only_case(golden_of(tmp_path, "--input", path, "--case", f"gemm:scale={scale}"))[
        "expected/d"
    ]
    loss = np.linalg.norm(d - a @ b.T) / np.linalg.norm(d)
    assert loss < 1e-5 if scale == "none" else 0.01 < loss < 0.2


def test_each_matrix_of_a_checkpoint_is_a_case(tmp_path):
    tensors = {
        "up.weight": ("F32", normal(40, 70)),
        "up.bias": ("F32", normal(40)),
        "packed": ("U8", BYTES),
    }
    path = write_safetensors(tmp_path / "model.safetensors", tensors)
    cases = report(tmp_path, "--input", path, "--case", "gemm:scale=mx", "--seed", 3)["cases"]
    assert [(case["tensor"], case["verdict"]) for case in cases] == [("up.weight", "pass")]
    assert "shape=64x40x70" in cases[0]["case"]
    assert "--seed 3" in cases[0]["replay"]
    assert "1 passed" in run("--input", path, "--case", cases[0]["case"].replace("=64x", "=3x"))


def test_a_and_b_and_their_scales_may_lie_in_different_files(tmp_path, mxfp8):
    whole = write_safetensors(tmp_path / "whole", mxfp8)
    parts = [write_safetensors(tmp_path / name, {name: tensor}) for name, tensor in mxfp8.items()]
    contract = "--case=gemm:scale=mx"
    ((case, wanted),) = golden_of(tmp_path, "--input", whole, contract).items()
    assert np.array_equal(
        golden_of(tmp_path, "--input", *parts, contract)[case]["expected/d"], wanted["expected/d"]
    )
    (result,) = report(tmp_path / "report", "--input", *parts, contract)["cases"]
    assert "1 passed" in subprocess.check_output(result["replay"], shell=True, text=True)


def test_one_pair_never_takes_anothers_scales(tmp_path, mxfp8):
    write_safetensors(tmp_path / "1.safetensors", mxfp8)
    write_safetensors(tmp_path / "2.safetensors", {name: mxfp8[name] for name in "ab"})
    output = run("--input", tmp_path, "--case=gemm:scale=mx", status=2)
    assert "2.safetensors: tensor 'a_scale' is missing" in output


def test_a_checkpoint_beside_a_pair_keeps_its_own_cases(tmp_path):
    pair = {name: ("F32", normal(4, 32)) for name in "abd"}
    model = {"w": ("F32", normal(8, 64))}
    files = [write_safetensors(tmp_path / "p", pair), write_safetensors(tmp_path / "m", model)]
    alone = only_case(golden_of(tmp_path, "--input", files[1], "--case=gemm"))
    _, together = golden_of(tmp_path, "--input", *files, "--case=gemm").values()
    assert np.array_equal(together["expected/d"], alone["expected/d"])
    assert "beside a and b, under gemm: d\n" in run("--input", *files, "--case=gemm")


CODES = np.arange(6 * 128, dtype=np.uint8).reshape(6, 128) % 120
QUANTIZED = {
    "block128": {"w.weight": ("F8_E4M3", CODES), "w.weight_scale_inv": ("F32", normal(1, 1))},
    "outer": {"w.weight": ("F8_E4M3", CODES), "w.weight_scale": ("F16", normal(6, 1, dtype="f2"))},
    "mx": {"w.weight": ("F8_E5M2", CODES), "w.scale": ("F8_E8M0", CODES[:, :4] % 8 + 120)},
    "nvfp4": {"w.weight_packed": ("U8", CODES), "w.weight_scale": ("F8_E4M3", CODES[:, :16])},
}


@pytest.mark.parametrize("scale", QUANTIZED)
def test_a_quantized_weight_is_b_with_its_scales_from_another_shard(tmp_path, scale):
    tensors = QUANTIZED[scale]
    files = [write_safetensors(tmp_path / name, {name: tensor}) for name, tensor in tensors.items()]
    arguments = ["--input", *files, f"--case=gemm:scale={scale}"]
    stored = only_case(golden_of(tmp_path, *arguments))
    (_, codes), (_, scales) = tensors.values()
    assert np.array_equal(stored["input/b"], codes)
    assert np.array_equal(stored["input/b_scale"], scales)
    (result,) = report(tmp_path / "report", *arguments)["cases"]
    assert "1 passed" in subprocess.check_output(result["replay"], shell=True, text=True)


@pytest.mark.parametrize(
    ("stored", "keys", "cause"),
    [
        ("block128", "scale=none", "there is a tensor 'w.weight_scale_inv'; say with scale="),
        ("block128", "scale=mx", "'w.weight_scale_inv' is F32, but scale=mx needs e8m0"),
        ("outer", "scale=block128", "'w.weight_scale' is 6x1, but"),
        ("outer", "scale=nvfp4", "is F8_E4M3, but the case has b=e2m1"),
        ("nvfp4", "scale=mx", "say with b="),
    ],
)
def test_a_weight_that_is_quantized_otherwise_is_declined(tmp_path, stored, keys, cause):
    path = write_safetensors(tmp_path / "model", QUANTIZED[stored])
    (result,) = report(tmp_path / "r", "--input", path, f"--case=gemm:{keys}", status=2)["cases"]
    assert result["verdict"] == "unsupported"
    assert cause in result["reason"]


def test_a_checkpoints_alpha_is_not_a_products(tmp_path):
    weight = {"w": ("F32", normal(8, 64))}
    alphas = []
    for tensors in weight, weight | {"alpha": ("F32", np.float32([3]))}:
        path = write_safetensors(tmp_path / "model", tensors)
        stored = only_case(golden_of(tmp_path, "--input", path, "--case=gemm:scale=nvfp4"))
        alphas.append(stored["input/alpha"])
    assert alphas[0] == alphas[1]


def test_an_infinite_alpha_allows_what_scaling_the_finished_sum_gives(tmp_path):
    """Products of both signs make NaN if each is scaled, and Inf if their sum is."""
    a = np.uint8([[0x22] * 7 + [0xAA]])
    scales = np.uint8([[0x38]])
    tensors = {"a": ("U8", a), "b": ("U8", a * 0 + 0x22), "alpha": ("F32", np.float32([np.inf]))}
    tensors |= {"a_scale": ("U8", scales), "b_scale": ("U8", scales)}
    file = write_safetensors(tmp_path / "in.safetensors", tensors)
    golden_of(tmp_path, "--input", file, "--case", "gemm:a=e2m1,b=e2m1,scale=nvfp4,out=f32")
    # One result that is not finite is no evidence, so the run is NOT CHECKED if it passes.
    for value, status in (np.inf, 2), (np.nan, 2), (12, 1):
        output = verify_outputs(tmp_path, {"d": np.float32([[value]])}, status)
        assert (" 1 passed" in output) == (status == 2)
