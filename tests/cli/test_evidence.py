"""A run passes only on evidence, and a right kernel can always supply it."""

import json
import os
import resource
import subprocess
import xml.etree.ElementTree as ET

import h5py
import numpy as np
import pytest
from support import (
    BUILD,
    NIGHTLY,
    SANITIZED,
    expected_of,
    golden_of,
    mxcheck,
    normal,
    only_case,
    read_golden,
    read_report,
    run,
    verify_outputs,
)

NARROW = BUILD / "tests/libnarrow_kernels.so"


def narrow(*arguments, status, takes="", fault="", bits=0):
    environment = {**os.environ, "TAKES": takes, "FAULT": fault, "BITS": str(bits)}
    return run("--plugin", NARROW, "--fail-fast", *arguments, status=status, env=environment)


def under(contract, level="L1"):
    return "--contract", "--case", contract, "--level", level


@pytest.mark.parametrize("contract", ["cast"] + NIGHTLY * ["nvfp4_cast", "fp8_cast:scale=block128"])
def test_a_cast_of_whole_tiles_meets_every_pattern(tmp_path, contract):
    narrow(*under(contract), "--report", tmp_path, takes="tiles", status=0)
    cases = read_report(tmp_path)["cases"]
    patterns = {case["case"].split("data=")[1] for case in cases}
    assert {"zeros", "specials", "subnormals", "extremes"} < patterns
    assert patterns == {
        case["case"].split("data=")[1]
        for case in cases
        if case["verdict"] == "pass" and case["elements"]
    }
    assert len({case["case"] for case in cases}) == len(cases)


@pytest.mark.parametrize("takes", ["tiles", "7168"])
def test_a_dropped_nan_is_found_on_a_fitted_shape_and_replays(tmp_path, takes):
    arguments = *under("cast", "L0"), "--report", tmp_path
    narrow(*arguments, takes=takes, status=0)
    narrow(*arguments, takes=takes, fault="nan:x", status=1)
    (failure,) = (case for case in read_report(tmp_path)["cases"] if case["verdict"] == "fail")
    assert "data=specials" in failure["case"]
    environment = {**os.environ, "TAKES": takes, "FAULT": "nan:x"}
    for replay in failure["replay"], failure["diagnosis"][0]["shrunk"]["replay"]:
        done = subprocess.run(replay, shell=True, capture_output=True, env=environment)
        assert done.returncode == 1


def test_a_kernel_of_one_shape_gets_each_pattern_on_it():
    narrow(*under("cast"), takes="96x160", status=0)
    assert "shape=96x160" in narrow(*under("cast"), takes="96x160", fault="inf:x", status=1)


def test_fitted_cases_come_without_a_contract_too():
    narrow("--level", "L0", takes="tiles", status=0)
    assert "shape=256x256,data=specials" in narrow(
        "--level", "L0", "--case", "cast", takes="tiles", fault="nan:x", status=1
    )


def test_shards_and_a_resumed_run_find_the_same_fitted_cases(tmp_path):
    def cases(folder):
        return [(case["case"], case["verdict"]) for case in read_report(folder)["cases"]]

    chosen = under("nvfp4_cast", "L1" if NIGHTLY else "L0")
    narrow(*chosen, "--report", tmp_path / "whole", takes="tiles", status=0)
    narrow(*chosen, "--report", tmp_path / "whole", "--resume", takes="tiles", status=0)
    for shard in range(2):
        folder = tmp_path / f"shard-{shard}-of-2"
        narrow(*chosen, "--shard", f"{shard}/2", "--report", folder, takes="tiles", status=0)
    mxcheck("report", tmp_path, "--report", tmp_path)
    assert cases(tmp_path) == cases(tmp_path / "whole")


def test_a_shape_that_was_asked_for_is_never_replaced():
    output = narrow(*under("cast:shape=40x48"), takes="tiles", status=2)
    assert "0 passed" in output


def test_empty_shapes_are_no_evidence(tmp_path):
    output = narrow(*under("cast"), "--report", tmp_path, takes="1234", fault="zeros", status=2)
    assert "every case with elements was declined (needs other columns)" in output
    assert read_report(tmp_path)["counts"]["pass"] > 0
    assert "NOT CHECKED" in mxcheck("report", tmp_path, status=2)
    assert "Nothing shows" in run("--case", "cast:shape=4x4", "--baseline", tmp_path, status=2)
    for case in "cast:shape=0x64", "gemm:shape=8x8x0":
        assert "its cases are empty" in run("--case", case, status=2)


def test_a_kernel_that_picks_its_data_is_not_checked():
    output = narrow("--level", "L0", "--case", "cast", takes="ones", status=2)
    assert "was never judged on data=identity, varied" in output


def test_each_kernel_of_a_plugin_needs_evidence():
    case = "--case", "cast:shape=4x32"
    assert "that idle is right" in narrow(*case, takes="one_of_two", status=2)
    narrow(*case, "--kernel", "narrow", takes="one_of_two", status=0)


def test_expected_failures_are_no_evidence(tmp_path):
    (tmp_path / "known.yaml").write_text("failures: [{case: 'cast:shape=4x32', reason: r}]")
    arguments = "--case", "cast:shape=4x32", "--known-failures", tmp_path / "known.yaml"
    assert "failed as expected; mend one" in narrow(*arguments, fault="zeros", status=2)


LOST_SPECIALS = [
    ("fp8_cast:scale=block128", "inf:x"),
    ("fp8_cast:scale=scalar", "inf:x"),
    ("fp8_cast:scale=scalar", "nan:x"),
    ("nvfp4_cast:block=16x16", "nan:x"),
    ("gemm:a=bf16,out=e4m3", "nan:a"),
    ("gemm:a=bf16,out=e4m3", "nan:b"),
    ("gemm:a=bf16,out=e4m3", "inf:b"),
    ("gemm:scale=mx,out=e2m1", "nan:a_scale"),
    ("gemm:scale=nvfp4,out=e2m1,out_scale=nvfp4", "nan:b_scale"),
    ("grouped_gemm:scale=mx,out=e2m1", "nan:b"),
    ("grouped_gemm:scale=block128", "nan:b_scale"),
    ("proj_rope:in=bf16", "nan:x"),
    ("proj_rope:in=mxfp8", "nan:w"),
]


@pytest.mark.parametrize(("contract", "fault"), LOST_SPECIALS)
def test_one_kind_of_special_lost_in_one_input_fails_l1(contract, fault):
    listed = mxcheck("list", "--only", "L1", "--case", contract).split()
    alone = [case for case in listed if any(name in case for name in ("=lone-", "-in-"))][:12]
    cases = [word for case in alone for word in ("--case", case)]
    narrow(*cases, status=0)
    narrow(*cases, fault=fault, status=1)


def test_a_block_of_nan_is_checked_beside_finite_data():
    case = "--case", "fp8_cast:scale=scalar,data=specials,shape=64x64"
    narrow(*case, status=0)
    assert "on data=normal of the same shape" in narrow(*case, fault="all_nan", status=1)


@pytest.mark.parametrize(
    ("case", "bits"),
    [
        ("gemm:scale=mx,out=bf16,shape=16x32x4096", 13),
        ("gemm:shape=4x8x131072", 0),
        ("gemm:data=mirrored,shape=8x8x64", 0),
        ("grouped_gemm:scale=mx,shape=32x16x4096", 13),
        ("proj_rope:shape=4x192x4096", 13),
        ("linear:shape=4x8x4096", 13),
    ],
)
def test_zeros_do_not_pass_within_a_wide_bound(case, bits):
    narrow("--case", case, bits=bits, status=0)
    narrow("--case", case, bits=bits, fault="zeros", status=1)


def test_the_plain_data_of_a_long_sum_does_not_overflow():
    run("--case", "linear:in=f16,pass=dgrad,shape=8x8x65664,data=varied")


def test_nor_do_they_on_real_tensors(tmp_path):
    with h5py.File(tmp_path / "layer.h5", "w") as file:
        file["a"], file["b"] = normal(8, 4096), normal(24, 4096)[8:]
    arguments = "--input", tmp_path / "layer.h5", "--case", "gemm:scale=mx"
    narrow(*arguments, bits=13, status=0)
    assert "on data=exact of the same shape" in narrow(*arguments, bits=13, fault="zeros", status=1)


def test_results_within_a_wide_bound_need_the_exact_case_beside_them(tmp_path):
    wide = "gemm:shape=4x8x131072"
    tensors = only_case(golden_of(tmp_path, "--case", wide))
    assert "data=exact" in verify_outputs(tmp_path, {"d": 0 * tensors["expected/d"]}, 2)
    mxcheck("golden", "--case", wide, "--case", f"{wide},data=exact", "--out", tmp_path / "two.h5")
    with h5py.File(tmp_path / "results.h5", "w") as file:
        for case, stored in read_golden(tmp_path / "two.h5").items():
            file[f"{case}/output/d"] = stored["expected/d"]
    mxcheck("verify", tmp_path / "two.h5", tmp_path / "results.h5")


@pytest.mark.parametrize(("bits", "status"), [(7, 2), (13, 0)])
def test_every_report_shows_the_declared_accumulator(tmp_path, bits, status):
    output = narrow(*under("gemm", "L0"), "--report", tmp_path, bits=bits, status=status)
    shown = [
        output.splitlines()[-2],
        (tmp_path / "summary.md").read_text(),
        (tmp_path / "index.html").read_text().split("Not tested")[0],
        ET.parse(tmp_path / "junit.xml").find(".//property[@name='accumulator']").get("value"),
        json.loads((tmp_path / "report.json").read_text())["accumulator"],
    ]
    assert all(f"{bits} fraction bits, any order" in text for text in shown)


@pytest.mark.parametrize("out", ["e2m1", "e4m3", "bf16"])
def test_an_unwritten_byte_fails_however_wide_its_interval(out):
    case = "--case", f"gemm:a=bf16,out={out},data=mirrored,shape=32x32x4096"
    narrow(*case, status=0)
    output = narrow(*case, fault="skips_a_byte", status=1)
    if out != "bf16":
        assert " (0), actual 0x" in output
        assert "never written" in output


@pytest.mark.parametrize(
    "case",
    [
        "nvfp4_cast:levels=1,data=subnormals,shape=64x64",
        "nvfp4_cast:amax=high,data=boundaries,shape=256x256",
        "hadamard:out=e2m1,levels=1,data=subnormals,shape=64x64",
        "gemm:a=bf16,out=e2m1,out_scale=nvfp4,data=extremes,shape=64x64x32",
    ],
)
def test_any_code_may_be_written_under_a_zero_scale(tmp_path, case):
    tensors = only_case(golden_of(tmp_path, "--case", case))
    names = ("d", "d_scale") if "gemm" in case else ("data", "scale")
    codes, scales = (tensors[f"expected/{name}"] for name in names)
    assert codes[np.repeat(scales == 0, 8, axis=1)].any()
    narrow("--case", case, fault="zero_codes", status=0)
    assert "never written" in narrow("--case", case, fault="no_codes", status=1)


def test_rounding_to_nearest_is_not_stochastic_even_on_a_small_case(tmp_path):
    outputs = expected_of(only_case(golden_of(tmp_path, "--case", "stochastic_cast:shape=32x64")))
    assert "farther neighbour 0 times" in verify_outputs(tmp_path, outputs, 1)
    outputs = expected_of(only_case(golden_of(tmp_path, "--case", "stochastic_cast:shape=4x64")))
    assert "too few draws" in verify_outputs(tmp_path, outputs, 2)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers reserve more address space than the limit")
def test_memory_that_cannot_be_allocated_is_not_a_limit():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (900 << 20, 900 << 20))

    cases = "--case", "cast:shape=4x32", "--case", "cast:shape=16384x32768"
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    output = run(*cases, status=2, preexec_fn=limit_memory, env=environment)
    assert "could not allocate" in output
    assert "GiB that a case may take" not in output


def test_fail_fast_stops_at_the_first_failure_and_the_run_can_go_on(tmp_path):
    arguments = "--level", "L0", "--case", "cast", "--report", tmp_path
    assert "--fail-fast stopped" in narrow(*arguments, fault="zeros", status=1)
    results = read_report(tmp_path)
    assert (len(results["cases"]), results["complete"]) == (1, False)
    assert (tmp_path / "failure-1.h5").exists()
    environment = {**os.environ, "FAULT": "zeros"}
    run("--plugin", NARROW, *arguments, "--resume", status=1, env=environment)
    assert read_report(tmp_path)["complete"]
