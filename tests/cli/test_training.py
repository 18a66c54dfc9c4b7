"""Stochastic rounding and the Hadamard transform."""

import re

import numpy as np
import pytest
from support import (
    FAULTY_TRAINING,
    SEEDS,
    SHARE,
    expected_of,
    golden_of,
    mxcheck,
    normal,
    only_case,
    report,
    run,
    verify_outputs,
)

DRAWN = "stochastic_nvfp4_cast:in=bf16,amax=computed,data=normal,shape=1024x1024"
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def run_planted(kernel, part, status):
    arguments = ["--kernel", kernel, "--only", "L1", "--case", part, "--fail-fast"]
    return run("--plugin", FAULTY_TRAINING, *arguments, *([] if status else SHARE), status=status)


@pytest.mark.parametrize(
    ("kernel", "evidence"),
    [
        ("nearest", "biased: in values from [34]/8"),
        ("coin_toss", "biased: in values from [07]/8"),
        ("four_bits", "biased: in all values"),
        ("one_step_for_all", "biased: in values just past -?4"),
        ("one_lane_truncates", "biased: in column 29 of every 32"),
        ("ignores_seed", "two seeds do not give independent draws: the codes differ 0 times"),
        ("dithers", "only the code on either side"),
    ],
)
def test_a_faulty_draw_fails_l1(kernel, evidence):
    assert re.search(evidence, run_planted(kernel, DRAWN, 1))


@pytest.mark.parametrize(
    ("kernel", "evidence"),
    [
        ("seed_of_1_bit", "two seeds do not give independent draws"),
        ("seed_of_16_bits", "two seeds do not give independent draws"),
        ("one_draw_for_two", "share"),
        ("one_draw_for_a_block", "share"),
        ("same_in_each_row", "biased: in column"),
        ("same_in_each_tile", "share"),
    ],
)
def test_draws_that_repeat_fail_l1(kernel, evidence):
    assert evidence in run_planted(kernel, "stochastic_nvfp4_cast:in=bf16", 1)


@pytest.mark.parametrize(
    "kernel", ["eight_bits", "reverses_bits", "sets_seed_bit", "seed_of_32_bits"]
)
def test_the_coarsest_draws_that_are_allowed_pass(kernel):
    assert "0 failed" in run_planted(kernel, "stochastic_nvfp4_cast:in=bf16", 0)


def test_no_false_alarm_over_many_seeds(tmp_path):
    cases = [
        "--case",
        "stochastic_cast:shape=256x256",
        "--case",
        "stochastic_nvfp4_cast:shape=256x256",
    ]
    figures = [
        case["stochastic"]
        for seed in SEEDS
        for case in report(tmp_path, "--seed", seed, *cases)["cases"]
    ]
    assert all(100_000 < figure["draws"] <= 2 * 256 * 256 for figure in figures)
    assert 0.05 < max(figure["limit_used"] for figure in figures) < 0.6


def test_draws_from_another_program_are_verified(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--case", "stochastic_cast:in=f32,shape=256x512"))
    outputs = expected_of(tensors)
    assert "biased" in verify_outputs(tmp_path, outputs, 1)

    scaled = tensors["input/x"] / np.repeat(2.0 ** (outputs["scale"] - 127.0), 32, axis=1)
    steps = np.interp(np.abs(scaled), E2M1, np.arange(8))
    noise = np.random.default_rng(tensors["input/seed"]).random(scaled.shape)
    codes = (steps + noise).astype(np.uint8) | np.signbit(scaled).astype(np.uint8) << 3
    outputs["data"] = codes[:, ::2] | codes[:, 1::2] << 4
    verify_outputs(tmp_path, outputs, 0)


@pytest.mark.parametrize(("keys", "mask"), [("", 0xD7E8), (",signs=0X1b35", 0x1B35)])
def test_the_transform_is_sylvesters_matrix_after_the_signs(tmp_path, keys, mask):
    x = normal(5, 48)
    np.save(tmp_path / "x.npy", x)
    case = f"hadamard:out=f32{keys}"
    y = only_case(golden_of(tmp_path, "--input", tmp_path / "x.npy", "--case", case))["expected/y"]
    matrix = np.ones((1, 1))
    for _ in range(4):
        matrix = np.kron(matrix, [[1, 1], [1, -1]])
    signs = 1 - 2 * (mask >> np.arange(16) & 1)
    assert np.array_equal(y, (x.reshape(-1, 16) * signs @ matrix / 4).astype("f4").reshape(5, 48))


def test_the_cast_takes_its_amax_after_the_transform(tmp_path):
    y = only_case(golden_of(tmp_path, "--case", "hadamard:shape=64x64"))["expected/y"]
    cast = only_case(golden_of(tmp_path, "--case", "hadamard:out=e2m1,shape=64x64"))
    assert cast["input/amax"].view("u4") >> 16 == (y & 0x7FFF).max()
    verify_outputs(tmp_path, expected_of(cast), 0)


@pytest.mark.parametrize(
    ("kernel", "part", "evidence"),
    [
        ("signs_afterwards", "out=bf16,data=identity", "exact check"),
        ("ignores_mask", "out=bf16,signs=0x1b35", "of the 16 elements from x"),
        ("sums_in_bf16", "in=bf16,out=bf16,data=normal", "exact check"),
        ("casts_from_fp32", "in=bf16,out=e2m1,data=normal", r"data\["),
    ],
)
def test_a_faulty_transform_fails_l1(kernel, part, evidence):
    assert re.search(evidence, run_planted(kernel, f"hadamard:{part}", 1))


def test_a_transform_that_sums_in_another_order_passes():
    assert "0 failed" in run_planted("sums_in_order", "hadamard", 0)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("shape=4x24", "not a multiple of 16"),
        ("shape=4x16x16", "not ROWSxCOLUMNS"),
        ("signs=0x10000,shape=4x16", "from 0x0000 to 0xffff"),
        ("signs=10,shape=4x16", "from 0x0000 to 0xffff"),
        ("accum=hopper-search,shape=4x16", "no search"),
    ],
)
def test_a_transform_that_does_not_exist_is_refused(keys, cause):
    assert cause in mxcheck("list", "--case", f"hadamard:{keys}", status=2)


def test_a_transform_can_be_held_to_its_exact_sums(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--case", "hadamard:out=f32,accum=exact,shape=8x64"))
    verify_outputs(tmp_path, expected_of(tensors), 0)
    nudged = np.nextafter(tensors["expected/y"], np.float32(np.inf))
    assert "to be rounded once" in verify_outputs(tmp_path, {"y": nudged}, 1)
