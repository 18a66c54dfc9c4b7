"""Conventions as files, and other names for formats."""

import shlex

import numpy as np
import pytest
from support import FAULTY, ROOT, golden_of, mxcheck, only_case, run

TIES = "cast:in=f32,shape=whole,data=midpoints"


def cast_of(folder, x, keys):
    np.save(folder / "x.npy", np.float32([x]))
    return only_case(golden_of(folder, "--input", folder / "x.npy", "--case", keys))


def test_a_kernel_passes_under_its_file_and_the_case_stands_without_it(tmp_path):
    file = tmp_path / "my ties.YAML"
    file.write_bytes(b"\xef\xbb\xbf# Mine\r\n\r\nMX:\r\n  Ties: Away\r\n")
    kernel = ["--plugin", FAULTY, "--kernel", "ties_away"]
    run(*kernel, "--case", TIES, status=1)
    run(*kernel, "--case", f"{TIES},convention={file}")
    (text,) = golden_of(tmp_path, "--case", f"{TIES},convention={file}")
    assert ",convention=mx.ties=away," in text
    output = run("--case", f"{TIES},convention={file}", status=1)
    file.unlink()
    run(*kernel, "--golden", tmp_path / "golden.h5")
    replay = shlex.split(output.split("replay: ")[1].splitlines()[0])
    mxcheck(*replay[1:], status=1)


def test_a_formula_goes_into_a_golden_file(tmp_path):
    (tmp_path / "c.yaml").write_text("fp8:\n  amax: max(a, 0.5)\n  scale: a / M\n  zero_scale: 0\n")
    case = cast_of(tmp_path, [0.25, 0], f"fp8_cast:convention={tmp_path / 'c.yaml'}")
    assert case["expected/scale"].item() == np.float32(0.5) / np.float32(448)
    run("--golden", tmp_path / "golden.h5", status=1)


@pytest.mark.parametrize(
    ("keys", "x", "codes"),
    [
        ("cast:fmt=int8", [-1.999, 1.999], [0x81, 0x7F]),
        ("cast:fmt=int8,convention=int8_least=-128", [-1.999, 1.999], [0x80, 0x7F]),
        ("cast:convention=zeros=positive", [256, -0.0, -1e-9], [0x78, 0, 0]),
        ("cast:convention=zeros=positive-inputs", [256, -0.0, -1e-9], [0x78, 0, 0x80]),
        ("cast:convention=zeros=negative-inputs", [256, 0, 1e-9], [0x78, 0x80, 0]),
        ("cast:convention=ties=away", [256, 17, -19], [0x78, 0x59, 0xDA]),
        ("cast:convention=ties=toward-zero", [256, 17, -19], [0x78, 0x58, 0xD9]),
        ("cast:convention=default", [2.0**-127], [0x38]),
        ("cast:convention=subnormals=flushed", [2.0**-127], [0]),
        ("cast:convention=min_scale=1", [1], [0x38]),
        ("cast:convention=compressed-tensors", [1.75], [0x76]),
        ("fp8_cast:convention=vllm", [448, np.nan], [0x7E, 0x7F]),
    ],
)
def test_each_field_has_its_effect(tmp_path, keys, x, codes):
    assert cast_of(tmp_path, x, keys)["expected/data"].ravel().tolist() == codes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ties: even\ntie: away\n", "c.yaml:2: there is no field 'tie'"),
        ("mx:\n  ties: odd\n", "c.yaml:2: mx.ties: it cannot be 'odd'"),
        ("\n\nfp8:\n  scale: a/N\n", "c.yaml:4: fp8.scale: 'a/N' goes wrong at 'N'"),
        ("fp8:\n  element: x/s*2\n", "c.yaml:2: fp8.element: 'x/s*2' is not like"),
        ("mx:\n  scale: a\n", "c.yaml:2: there is no field 'mx.scale'"),
        ("ties: even\nbase: mine\n", "c.yaml:2: the base 'mine'"),
        ("fp8:\n  scale: M/a\n", "c.yaml:2: in fp8, a block whose amax is"),
        ("nvfp4:\n  scale: 1/(a+1)\n", "less than a smaller one's"),
        ("ties: even\nties: away\n", "c.yaml:2:"),
        ("- ties\n", "c.yaml:1:"),
        ("mx: away\n", "c.yaml:1:"),
        ("ties: [away]\n", "c.yaml:1:"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    assert message in run("--case", f"{TIES},convention={tmp_path / 'c.yaml'}", status=2)


@pytest.mark.parametrize("name", ["vllm", "modelopt", "compressed-tensors", "torchao-cpu"])
def test_a_built_in_convention_is_its_file(tmp_path, name):
    for op in "nvfp4_cast", "fp8_cast", "cast":
        by_name, by_file = (
            only_case(
                golden_of(tmp_path, "--case", f"{op}:shape=32x256,data=varied,convention={value}")
            )
            for value in (name, ROOT / f"reference/conventions/{name}.yaml")
        )
        assert all(np.array_equal(by_name[tensor], by_file[tensor]) for tensor in by_name)


@pytest.mark.parametrize(
    "case",
    [
        "cast:axis=both,scales=blocked,rule=ceil",
        "nvfp4_cast:block=16x16,amax=low",
        "stochastic_cast:rule=rceil",
        "grouped_nvfp4_cast:levels=2",
        "hadamard:out=e2m1",
        "linear:recipe=nvfp4",
    ],
)
def test_the_built_in_kernels_are_sound(case):
    run("--contract", "--case", f"{case},convention=any", "--level", "L1", "--shard", "39/40")


def test_habits_writes_the_file(tmp_path):
    kernel = ["--device", "cpu", "--plugin", FAULTY, "--kernel", "ties_away"]
    output = mxcheck("habits", *kernel, "--case", "cast:in=f32", "--out", tmp_path / "c.yaml")
    assert "contract: cast:in=f32,rule=floor,convention=mx.ties=away" in output
    mxcheck("run", *kernel, "--case", f"{TIES},convention={tmp_path / 'c.yaml'}")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("MXFP4:shape=4x32", "cast:in=bf16,fmt=e2m1,"),
        ("cast:fmt=mxfp8,in=float32,shape=4x32", "cast:in=f32,fmt=e4m3,"),
        ("nvfp4:shape=4x32", "nvfp4_cast:"),
        ("gemm:a=bfloat16,b=mxfp4,scale=mx,shape=4x4x32", "gemm:a=bf16,b=e2m1,out=f32,scale=mx,"),
        ("gemm:a=nvfp4,out=nvfp4,shape=4x4x32", "b=e2m1,out=e2m1,scale=nvfp4,out_scale=nvfp4,"),
    ],
)
def test_a_format_has_its_usual_names(typed, meant):
    assert meant in mxcheck("list", "--case", typed)


@pytest.mark.parametrize(
    "typed", ["cast:fmt=nvfp4", "fp8_cast:fmt=mxfp8", "gemm:a=mxfp4,scale=nvfp4"]
)
def test_a_name_that_implies_other_scales_is_refused(typed):
    mxcheck("list", "--case", typed, status=2)
