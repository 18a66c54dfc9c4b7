"""Operations that a file defines, through the command."""

import re

import h5py
import numpy as np
import pytest
from support import (
    ROOT,
    expected_of,
    golden_of,
    mxcheck,
    normal,
    only_case,
    read_golden,
    run,
    verify_outputs,
    write_safetensors,
)

SOFTCAP = ROOT / "examples/softcap.yaml"
CASE = "softcap:in=f32,shape=9x70,data=magnitudes"
HEAD = "name: mine\ninputs:\n  x: {type: f32, shape: [M, N]}\n"


def softcap(tensors, cap=30):
    logits = tensors["input/x"] + tensors["input/bias"]
    return {"y": np.float32(cap) * np.tanh(logits / np.float32(cap))}


def test_a_golden_file_carries_its_definition_and_judges_results(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--op", SOFTCAP, "--case", CASE))
    with h5py.File(tmp_path / "golden.h5") as file:
        assert "tanh" in file.attrs["definition of softcap"]
    assert (tensors["lower/y"] <= tensors["expected/y"]).all()
    assert (tensors["expected/y"] <= tensors["upper/y"]).all()
    verify_outputs(tmp_path, softcap(tensors), 0)
    assert "value lost" in verify_outputs(tmp_path, softcap(tensors, 50), 1)
    unbiased = softcap(tensors | {"input/bias": np.float32(0)})
    assert "it leaves `bias` out of `x + bias`" in verify_outputs(tmp_path, unbiased, 1)


def test_a_file_as_saved_on_windows_gives_the_same_data(tmp_path):
    clean = golden_of(tmp_path, "--op", SOFTCAP, "--case", CASE)
    text = SOFTCAP.read_text().replace("tanh(", "TANH(").replace("inputs:", "\n\nInputs:")
    (tmp_path / "saved.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    saved = golden_of(tmp_path, "--op", tmp_path / "saved.yaml", "--case", CASE)
    np.testing.assert_equal(saved, clean)


def output(value):
    return f'outputs:\n  y: {{type: f32, value: "{value}"}}\n'


MISTAKES = [
    (HEAD + output("x + z"), 5, "'z' is no input"),
    (HEAD + output("cosh(x)"), 5, "there is no function 'cosh'"),
    (HEAD + output("(x + 1"), 5, "the text ends where ) is needed"),
    (HEAD + output("x @ x"), 5, "cannot multiply the matrices"),
    (HEAD + output("sum(x, 2)"), 5, "no such axis"),
    (HEAD + output("reshape(x, M)"), 5, "cannot reshape"),
    (HEAD + output("round(x, 3)"), 5, "round needs a format"),
    (HEAD + output("slice(x, 1, 0, x)"), 5, "can depend only on numbers"),
    (HEAD + "steps:\n  a: x\n  b: a +\n" + output("b"), 6, "a value"),
    (HEAD + "steps:\n  a if mode=on: x\n" + output("x"), 5, "there is no key 'mode'"),
    (HEAD + "outputs:\n  y: {type: f32, value: max(x, 0)}\n", 5, "needs quotes"),
    (HEAD + "outputs:\n  y: {type: f64, value: x}\n", 5, "'f64' is no format"),
    (HEAD + "outputs:\n  y: {type: f16, value: x, replaces: x}\n", 5, "of the same type"),
    (HEAD + output("(" * 100 + "x" + ")" * 100), 5, "over the limit of 64"),
    (HEAD + output("+".join(f"x*{i}" for i in range(3000))), 5, "over the limit of 4096"),
    (HEAD.replace("inputs", "input") + output("x"), 2, "input"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MISTAKES, ids=[each[2] for each in MISTAKES])
def test_a_mistake_is_named_with_its_line(tmp_path, text, line, cause):
    (tmp_path / "mine.yaml").write_text(text)
    printed = mxcheck("list", "--op", tmp_path / "mine.yaml", status=2)
    assert f"mine.yaml:{line}: " in printed
    assert cause in printed


def test_a_built_in_name_cannot_be_taken(tmp_path):
    (tmp_path / "mine.yaml").write_text(HEAD.replace("mine", "RMS_norm") + output("x"))
    assert "built" in mxcheck("list", "--op", tmp_path / "mine.yaml", status=2)


def test_an_operation_with_no_kernel_is_not_checked():
    assert "NOT CHECKED" in run("--op", SOFTCAP, "--level", "L0", status=2)


def test_mutants_are_reported_as_caught_or_missed():
    printed = mxcheck("mutants", "--op", SOFTCAP, "--case", "softcap:in=bf16")
    assert "caught  it leaves `bias` out of `x + bias`" in printed
    assert "caught  it rounds `x + bias` to bf16" in printed
    caught, total = re.search(r"catch (\d+) of (\d+) mutants", printed).groups()
    assert int(caught) == int(total) >= 15
    weak = mxcheck("mutants", "--case", "rms_norm:data=normal,shape=4x256")
    assert "MISSED  eps is 1e-05" in weak


def test_a_norm_runs_on_the_tensors_of_a_file(tmp_path):
    x, w = normal(2, 3, 64), normal(64)
    path = write_safetensors(tmp_path / "in.safetensors", {"x": ("F32", x), "w": ("F32", w)})
    assert "1 passed" in run("--input", path, "--case", "rms_norm:out=f32")
    tensors = only_case(golden_of(tmp_path, "--input", path, "--case", "rms_norm:out=f32"))
    right = x / np.sqrt((x.astype(float) ** 2).mean(-1, keepdims=True) + 1e-6) * w
    np.testing.assert_allclose(tensors["expected/y"], right.reshape(6, 64), rtol=2e-7)


def test_an_integer_product_is_exact(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--case", "int_gemm:scale=none,shape=5x7x3000"))
    a, b = (tensors[f"input/{name}"].view(np.int8).astype(np.int32) for name in "ab")
    np.testing.assert_array_equal(expected_of(tensors)["d"], a @ b.T)
    verify_outputs(tmp_path, {"d": a @ b.T}, 0)
    verify_outputs(tmp_path, {"d": a @ b.T + np.eye(5, 7, dtype=np.int32)}, 1)


def test_a_stored_norm_keeps_the_input_that_it_replaces(tmp_path):
    golden_of(tmp_path, "--case", "rms_norm:residual=rounded,out=mxfp4,shape=3x64")
    tensors = only_case(read_golden(tmp_path / "golden.h5"))
    assert (tensors["input/res"] != tensors["expected/res_out"]).any()
    assert "1 passed" in run("--golden", tmp_path / "golden.h5")


def test_attention_is_cut_into_pieces_that_keep_their_positions():
    assert "1 passed" in run(
        "--case", "attention:mask=causal,window=130,shape=700x900x8,data=needle"
    )


@pytest.mark.parametrize("op", ["layer_norm", "weight_only_gemm", "attention"])
def test_a_hunt_finds_nothing_in_a_portable_kernel(op):
    assert "PASS" in mxcheck("hunt", "--device", "cpu", "--case", op, "--draws", 400, "--seed", 1)


def test_a_long_product_under_a_narrow_accumulator_still_has_evidence():
    assert "PASS" in run("--case", "gemm_epilogue:in=e4m3,add=both,accum=bits13,shape=8x8x32769")
