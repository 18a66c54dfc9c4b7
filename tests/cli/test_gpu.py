"""The checks that exist only on a GPU can fail too."""

import json
import os
import re
import subprocess
import sys

import pytest
from pages import follow
from support import BUILD, MXCHECK, mxcheck


def run_faulty(kernel, case, status):
    plugin = BUILD / "tests/libfaulty_cuda.so"
    return mxcheck("run", "--plugin", plugin, "--kernel", kernel, "--case", case, status=status)


@pytest.mark.parametrize("keys", ["axis=row", "axis=both,fmt=e2m1", "axis=col,order=row-major"])
def test_a_sweep_finds_one_wrong_pair(keys):
    output = run_faulty("one_pair", f"cast:{keys},data=pairs,shape=whole", 1)
    assert "FAIL" in output
    assert "0 errors" in output


def test_a_sweep_finds_one_wrong_subnormal_pair():
    assert "= 0x0003" in run_faulty("one_subnormal_pair", "cast:data=pairs,shape=whole", 1)


def test_a_sweep_finds_one_wrong_maximum():
    assert "= 0x01234567" in run_faulty("one_maximum", "cast:in=f32,data=maxima,shape=whole", 1)


@pytest.mark.parametrize(
    ("kernel", "launch", "evidence"),
    [
        ("default_stream", "delayed", "wrong"),
        ("default_stream", "graph", "no work on the stream"),
        ("synchronises", "graph", "cannot be captured"),
    ],
)
def test_stream_faults(kernel, launch, evidence):
    run_faulty(kernel, "cast:shape=256x256", 0)
    assert evidence in run_faulty(kernel, f"cast:launch={launch},shape=256x256", 1)


@pytest.mark.parametrize(
    ("kernel", "case", "evidence"),
    [
        ("never_joins", "nvfp4_cast:launch=chained,shape=2048x4096", "wrong"),
        ("skips_dependency_wait", "gemm:scale=mx,launch=delayed,shape=128x128x128", "wrong"),
        ("varies_its_order", "gemm:launch=loaded,shape=64x64x1024", "order_varies"),
    ],
)
def test_ordering_faults(kernel, case, evidence):
    arguments = ["run", "--plugin", BUILD / "tests/libfaulty_cuda_streams.so", "--kernel"]
    mxcheck(*arguments, kernel, "--case", re.sub(r"launch=\w+,", "", case))
    mxcheck(*arguments, f"{kernel}_mended", "--case", case)
    assert evidence in mxcheck(*arguments, kernel, "--case", case, status=1)


def test_a_bulk_store_with_no_fence_fails_under_load():
    arguments = ["run", "--plugin", BUILD / "tests/libfaulty_cuda_races.so", "--case"]
    arguments += ["swizzle:launch=loaded,shape=131072x448", "--kernel"]
    mxcheck(*arguments, "barrier_before_fence_mended")
    assert "wrong" in mxcheck(*arguments, "no_fence", status=1)


def test_guard_bands():
    assert "wrote past the end of data" in run_faulty("overruns", "cast:shape=64x64", 1)


def test_the_run_goes_on_after_a_sticky_fault(tmp_path):
    cases = ["--case", "cast:shape=64x64", "--case", "cast:shape=32x32"]
    plugin = BUILD / "tests/libfaulty_cuda.so"
    mxcheck("run", "--plugin", plugin, *cases, "--report", tmp_path, status=1)
    results = json.loads((tmp_path / "report.json").read_text())["cases"]
    for kernel, verdict in [("traps", "error"), ("synchronises", "pass")]:
        assert [case["verdict"] for case in results if case["kernel"] == kernel] == [verdict] * 2


@pytest.mark.parametrize(
    "keys",
    ["a=f32,data=bits", "scale=mx,data=varied", "scale=nvfp4", "scale=block128,data=specials"],
)
def test_the_gpus_exact_sums_are_the_cpus(tmp_path, keys):
    sums = {}
    for place in ("auto", "cpu"):
        case = f"gemm:{keys},shape=500x530x1031"
        mxcheck(
            "run", "--kernel", "cuda", "--reference", place, "--case", case, "--report", tmp_path
        )
        sums[place] = json.loads((tmp_path / "report.json").read_text())["cases"][0]["sums"]
    assert (sums["auto"].pop("reference"), sums["cpu"].pop("reference")) == ("gpu", "cpu")
    assert sums["auto"] == sums["cpu"]


def test_the_probe_finds_hoppers_parameters(tmp_path):
    output = mxcheck("probe", "--models", tmp_path)
    if "(sm_90)" not in output:
        pytest.skip("needs a Hopper GPU")
    for kernel in ("mma.sync", "wgmma"):
        assert "bf16: unit.l16.f25.p23" in (tmp_path / f"{kernel}.yaml").read_text()
    assert "e4m3: unit.l32.f13.p13" in (tmp_path / "wgmma.yaml").read_text()
    assert output.count("134217728 dot products, 0 different") == 10


def test_the_screen_locates_one_bit_on_one_multiprocessor():
    mxcheck("screen", "--seconds", 2)
    output = mxcheck("screen", "--seconds", 2, "--inject", "3:5", status=1)
    assert set(re.findall(r"multiprocessor (\d+) of .* differs in bit (\d+)", output)) == {
        ("3", "5")
    }


def test_a_model_that_is_one_bit_off_fails_on_every_multiprocessor():
    model, kernel = "unit.l16.f26.p23", ["--kernel", "mma.sync"]
    output = mxcheck(
        "screen", *kernel, "--case", "mma:in=bf16", "--model", model, "--seconds", 1, status=1
    )
    assert re.search(r"\b(\d+) of \1 differ from the model", output)
    case = f"mma:in=bf16,accum={model},shape=256x128"
    assert "wrong" in mxcheck("run", *kernel, "--case", case, status=1)


def test_only_a_numbered_variant_meets_a_known_fault_of_cublas(tmp_path):
    case = "gemm:a=bf16,data=exact,shape=32x256x11528"
    cases = ["--case", case, "--case", f"{case},variant=all"]
    output = mxcheck("run", "--kernel", "cublaslt", *cases, "--report", tmp_path)
    default, *variants = json.loads((tmp_path / "report.json").read_text())["cases"]
    assert default["verdict"] == "pass"
    assert "known fault" not in default["path"]
    for variant in variants:
        assert (variant["verdict"] == "pass") == ("known fault: cuBLAS " not in variant["path"])
    if "(sm_90)" in output and "cuBLASLt 13.1." in (tmp_path / "report.json").read_text():
        assert "known fault: cuBLAS 6580689" in output


def test_a_hunt_finds_the_split_that_cublas_gets_wrong():
    """Where cuBLAS has mended it, there is nothing to find."""
    plugin = ["--plugin", BUILD / "tests/libhunt_cublas.so"]
    known = subprocess.run([MXCHECK, "run", *plugin, "--case=gemm:data=ones,shape=32x256x11528"])
    if known.returncode == 0:
        pytest.skip("this cuBLAS has no such fault")
    output = mxcheck(
        "hunt", *plugin, "--case=gemm:out=bf16", "--seconds=30", "--fail-fast", status=1
    )
    assert re.search(r"the last \d+ of K are dropped", output)


def test_l3_fails_work_that_is_rounded_up_past_2_to_the_31():
    options = ["--plugin", BUILD / "tests/libfaulty_cuda_limits.so", "--only=L3", "--fail-fast"]
    output = mxcheck("run", *options, "--kernel=rounded_work_in_32_bits", status=1)
    assert "shape=65535x32768" in output


def test_an_alpha_of_zero_keeps_a_nan():
    mxcheck("run", "--case", "linear:recipe=nvfp4,shape=255x3x1,data=specials")


@pytest.mark.parametrize(
    "keys",
    [
        "add=both,act=relu,alpha=0.3,beta=-0.7",
        "in=f16,out=f16,add=bias,act=none",
        "add=bias,act=gelu_tanh,math=fast",
        "in=e4m3,add=both,act=relu,accum=bits13",
    ],
)
def test_cublaslts_epilogues_pass(keys):
    plugin = BUILD / "tests/libcublaslt_epilogue.so"
    mxcheck("run", "--plugin", plugin, "--contract", "--case", f"gemm_epilogue:{keys}")


def test_the_cuda_tutorial(tmp_path):
    (tmp_path / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "python").chmod(0o755)
    path = f"{tmp_path}:{BUILD}:{os.environ['PATH']}"
    assert follow(["docs/tutorial-cuda.md"], tmp_path, PATH=path) == 8


def test_the_benchmark_fails_against_a_file_that_was_faster(tmp_path):
    bench = ["bench", "--case=cast:shape=4096x4096"]
    mxcheck(*bench, "--out", tmp_path / "now.json")
    timings = json.loads((tmp_path / "now.json").read_text())
    for factor, status in (0.001, 0), (1000, 1):
        rows = [{**row, "ratio": factor * row["ratio"]} for row in timings["rows"]]
        (tmp_path / "before.json").write_text(json.dumps({**timings, "rows": rows}))
        output = mxcheck(*bench, "--baseline", tmp_path / "before.json", status=status)
        assert ("SLOWER" in output) == bool(status)
