"""The fused projection: its reference, its judge, and its inputs."""

import re

import numpy as np
import pytest
from support import (
    FAULTY_ROPE,
    SHARE,
    e4m3_values,
    golden_of,
    mxcheck,
    only_case,
    report,
    run,
    write_safetensors,
)

TILE = "shape=128x384x128"
RANDOM = "tables=random,data=cancel"

# A fault, the part of L1 that it is run on, and what the failure says.
FAULTS = [
    ("floor_rule", f"data=normal,{TILE}", r"scale\[.*\n(.*\n)+ +scale_col\["),
    ("gain", f"data=normal,{TILE}", "bound check"),
    ("zeroes_a_head", "shape=33x960x96", "head 4,"),
    ("fixed_scale_stride", "in=mxfp8,shape=128x576x1024", "token 1,"),
    ("misreads_odd_head", "shape=31x576x64", "head 2,"),
    ("contiguous_cos", "strides=padded", "token 1, head 0, rotary"),
    ("pairs_as_halves", f"{RANDOM},{TILE}", "rotary feature"),
    ("narrow_products", f"{RANDOM},{TILE}", "rotary feature"),
    ("narrow_products", "tables=yarn,data=normal,shape=33x960x96", "rotary feature"),
    ("skips_rounding", f"{RANDOM},{TILE}", "exact check"),
    ("shares_table_halves", f"{RANDOM},{TILE}", "rotary feature 1[6-9]"),
    ("short_alignment", f"data=mirrored,{TILE}", "model check"),
]


def run_l1(kernel, part, status=0):
    arguments = ["--kernel", kernel, "--only", "L1", "--case", f"proj_rope:{part}", "--verbose"]
    if "shape=" not in part:
        arguments += ["--fail-fast"] if status else SHARE
    return run("--plugin", FAULTY_ROPE, *arguments, status=status)


@pytest.mark.parametrize(("kernel", "part", "evidence"), FAULTS)
def test_planted_fault_fails_l1(kernel, part, evidence):
    output = run_l1(kernel, part, status=1)
    assert re.search(evidence, output), output[:3000]


@pytest.mark.parametrize(
    ("kernel", "part"),
    [
        ("correct", "round=bf16"),
        ("fuses_cos", "round=none"),
        ("fuses_sin", "round=none"),
        ("hopper", TILE),
        ("searched", TILE),
        ("fixed_scale_stride", "shape=128x384x1536"),
        ("shares_table_halves", "tables=yarn,shape=33x960x96"),
    ],
)
def test_a_kernel_passes_where_it_is_right(kernel, part):
    assert " 0 failed" in run_l1(kernel, part)


@pytest.mark.parametrize(
    ("kernel", "data", "pinned"),
    [("correct", "normal", False), ("correct", "cancel", True), ("hopper", "normal", True)],
)
def test_exact_sums_or_a_schedule_leave_one_answer(tmp_path, kernel, data, pinned):
    case = f"proj_rope:data={data},shape=64x192x256"
    (found,) = report(tmp_path, "--plugin", FAULTY_ROPE, "--kernel", kernel, "--case", case)[
        "cases"
    ]
    share = found["sums"]["ambiguous_share"]
    assert share == 0 if pinned else 0 < share < 0.2


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


def round_to_bf16(values):
    bits = values.astype(np.float32).view(np.uint32)
    return from_bf16((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)


def cast_rows(v):
    blocks = v.reshape(len(v), -1, 32).astype(np.float64)
    exponents = np.ceil(np.log2(abs(blocks).max(axis=2, keepdims=True) / 448))
    scaled = blocks / 2**exponents
    step = 2 ** (np.floor(np.log2(np.maximum(abs(scaled), 2**-6))) - 3)
    return (np.rint(scaled / step) * step).reshape(v.shape), exponents[..., 0] + 127


@pytest.mark.parametrize("layout", ["out_in", "in_out"])
def test_the_reference_against_numpy(tmp_path, layout):
    case = f"proj_rope:w={layout},tables=random,data=cancel,shape=64x384x96"
    tensors = only_case(golden_of(tmp_path, "--case", case))
    x, w, cos, sin = (from_bf16(tensors[f"input/{name}"]) for name in ("x", "w", "cos", "sin"))
    y = round_to_bf16(x @ (w if layout == "in_out" else w.T)).reshape(64, 2, 192)
    p, q, cos, sin = y[..., 128::2], y[..., 129::2], cos[:, None], sin[:, None]
    halves = [p * cos[..., :32] - q * sin[..., :32], q * cos[..., 32:] + p * sin[..., 32:]]
    v = np.concatenate([y[..., :128], *halves], axis=2).reshape(64, 384)
    assert np.array_equal(tensors["lower/data"], v)
    assert np.array_equal(tensors["upper/data"], v)
    for suffix, turn in [("", np.asarray), ("_col", np.transpose)]:
        values, scales = cast_rows(turn(v))
        assert np.array_equal(turn(e4m3_values(tensors[f"expected/data{suffix}"])), values)
        assert np.array_equal(turn(tensors[f"expected/scale{suffix}"]), scales)


def test_the_tables_are_deepseek_v3s(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--case", "proj_rope:data=ones,shape=4200x192x32"))
    pair = np.arange(64) % 32
    ramp = np.clip((pair - 10) / 13, 0, 1)
    angles = np.arange(4200)[:, None] * 10000.0 ** (-pair / 32) * (1 - ramp + ramp / 40)
    for name, exact in [("cos", np.cos(angles)), ("sin", np.sin(angles))]:
        assert (abs(from_bf16(tensors[f"input/{name}"]) - exact) <= abs(exact) * 2**-8).all()


def file_tensors(tensors):
    def dtype(name, array):
        return "BF16" if array.itemsize == 2 else "F8_E8M0" if "scale" in name else "F8_E4M3"

    return {
        name[6:]: (dtype(name, array), array) for name, array in tensors.items() if "input/" in name
    }


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rope")
    return {
        variant: only_case(
            golden_of(folder, "--case", f"proj_rope:in={variant},w=in_out,shape=5x192x64")
        )
        for variant in ("bf16", "mxfp8")
    }


@pytest.mark.parametrize("variant", ["bf16", "mxfp8"])
def test_the_dtype_of_a_file_chooses_the_variant(tmp_path, stored, variant):
    path = write_safetensors(tmp_path / "in.safetensors", file_tensors(stored[variant]))
    ((text, again),) = golden_of(tmp_path, "--input", path, "--case", "proj_rope:w=in_out").items()
    assert f"in={variant}," in text
    assert all(np.array_equal(again[name], array) for name, array in stored[variant].items())
    run("--golden", tmp_path / "golden.h5")


@pytest.mark.parametrize(
    ("variant", "change", "keys", "cause"),
    [
        ("bf16", {"w": "mxfp8"}, "w=in_out", "'x' is BF16 and 'w' is F8_E4M3; both must be"),
        ("mxfp8", {"w_scale": None}, "w=in_out", "'w_scale' is missing, which e4m3 inputs need"),
        ("bf16", {"x_scale": "mxfp8"}, "w=in_out", "'x_scale', but bf16 inputs take no scales"),
        ("bf16", {"sin": None}, "w=in_out", "tensor 'sin' is missing"),
        ("bf16", {}, "w=out_in", "tensor 'w' is 64x192, but"),
        ("bf16", {}, "in=mxfp8", "but the case has in=mxfp8"),
    ],
)
def test_each_mistake_has_its_own_message(tmp_path, stored, variant, change, keys, cause):
    changed = {
        name: source and file_tensors(stored[source])[name] for name, source in change.items()
    }
    tensors = {name: t for name, t in (file_tensors(stored[variant]) | changed).items() if t}
    path = write_safetensors(tmp_path / "in.safetensors", tensors)
    assert cause in run("--input", path, "--case", f"proj_rope:{keys}", status=2)


@pytest.mark.parametrize(
    ("shape", "cause"), [("8x128x32", "whole number of heads"), ("8x192x48", "multiple of 32")]
)
def test_a_bad_shape_names_the_cause(shape, cause):
    assert cause in mxcheck("list", "--case", f"proj_rope:shape={shape}", status=2)
