"""mxcheck hunt. With a seed and a number of draws, the speed of the machine changes nothing."""

import os
import re
import shlex
import subprocess

import pytest
from support import FAULTY, FAULTY_SIZES, MPIRUN, MXCHECK, mxcheck, read_report, run


def hunt(*arguments, draws=5000, **options):
    return mxcheck("hunt", "--device", "cpu", "--seed", 1, "--draws", draws, *arguments, **options)


def kernel(name):
    return ["--plugin", FAULTY_SIZES, "--kernel", name]


@pytest.mark.parametrize(
    "contract",
    [
        "gemm:out=bf16",
        "gemm:a=f16,b=e2m1,out=f16,scale=nvfp4,scales=8x4",
        "gemm:scale=block128",
        "cast:in=f16,fmt=e2m1,axis=both,scales=blocked",
        "nvfp4_cast:in=f32",
    ],
)
def test_the_sieve_agrees_with_the_judge_on_a_correct_kernel(tmp_path, contract):
    hunt("--case", contract, "--report", tmp_path, draws=250)
    results = read_report(tmp_path)
    assert results["hunt"]["sieved"] > 170
    # The judge has one draw in five, and would also have had each case that seemed wrong.
    assert results["hunt"]["judged"] <= 50


@pytest.mark.parametrize(
    ("name", "contract", "cause"),
    [
        ("drops_the_remainder_of_splits", "gemm:out=bf16", r"the last \d+ of K are dropped"),
        ("drops_a_middle_step", "gemm:a=f16", "16 of K, from k = 80, are dropped"),
        ("next_blocks_scale", "gemm:scale=mx", "a scale is taken from the next block"),
        ("overruns_when_wide", "gemm", "wrote past the end of d"),
        ("crashes_when_long", "gemm", "the kernel crashed"),
    ],
)
def test_a_find_is_named_shrunk_and_replayed(tmp_path, name, contract, cause):
    case = (
        f"{contract},data=scattered,strides=dense"
        if ":" in contract
        else f"{contract}:data=scattered,strides=dense"
    )
    finds = tmp_path / "finds.yaml"
    output = hunt(
        *kernel(name),
        "--case",
        case,
        "--fail-fast",
        "--out",
        finds,
        status=1,
        env={**os.environ, "TAKES": "M>=4,N>=8"},
    )
    assert re.search(rf"\[{name}\]: {cause}.*\n(.*\n)+  shrunk: ", output), output
    replay = shlex.split(re.findall("shrunk: (.*)", output)[-1])
    assert re.search(cause, mxcheck(*replay[1:], status=1))
    assert re.search(cause, run(*kernel(name), "--suite", finds, status=1))
    assert "PASS" in run(*kernel("correct"), "--suite", finds)
    assert "may hold earlier finds" in hunt("--out", finds, status=2)


def test_a_wrong_cast_is_found_by_the_sieve():
    case = "cast:fmt=e2m1,data=hashed,strides=dense"
    output = hunt("--plugin", FAULTY, "--kernel", "ties_away", "--case", case, draws=20, status=1)
    assert int(re.search(r"; (\d+) failed", output)[1]) > 4, "the judge has only 4 of the draws"


def test_a_timed_hunt_only_counts_most_finds():
    plugin = ["--plugin", FAULTY, "--kernel", "ties_away", "--case=cast:fmt=e2m1,shape=8x64"]
    output = mxcheck("hunt", "--device=cpu", "--seed=1", "--seconds=3", *plugin, status=1)
    assert "more seemed to" in output


def test_a_hunt_has_one_length():
    assert "but not both" in hunt("--seconds", 1, status=2)
    assert "above 0" in hunt(draws=0, status=2)


def test_it_goes_on_after_a_find_and_keeps_a_few_of_each_cause(tmp_path):
    hunt(
        *kernel("drops_a_middle_step"),
        "--case",
        "gemm",
        "--report",
        tmp_path,
        draws=100,
        status=1,
        env={**os.environ, "TAKES": "M<=16,N<=16,K<=512"},
    )
    results = read_report(tmp_path)
    causes = [
        case["diagnosis"][0]["text"] for case in results["cases"] if case["verdict"] == "fail"
    ]
    assert causes.count("16 of K, from k = 80, are dropped") == 5 < results["hunt"]["failed"]
    assert (tmp_path / "failure-1.h5").exists()
    assert "Hunt: " in (tmp_path / "index.html").read_text()


def test_a_result_that_is_wrong_only_once_is_no_pass():
    environment = {**os.environ, "TAKES": "M<=8,N<=8,K<=64"}
    output = hunt(
        *kernel("wrong_once"),
        "--case",
        "gemm:data=scattered",
        draws=100,
        status=2,
        env=environment,
    )
    assert "It may have a race" in output


def test_a_rare_path_gets_more_draws(tmp_path):
    environment = {**os.environ, "TAKES": "N<=8,K<=8"}
    hunt(
        *kernel("correct"),
        "--case",
        "gemm:data=normal",
        "--report",
        tmp_path,
        draws=200,
        env=environment,
    )
    paths = [case["path"] for case in read_report(tmp_path)["cases"]]
    # Rows from 65 to 96 are about a twentieth of the plain draws.
    assert paths.count("rare") > 0.08 * len(paths)


def test_a_kernel_that_takes_nothing_is_not_checked():
    output = hunt(*kernel("correct"), "--case", "gemm:accum=hopper", draws=10, status=2)
    assert "NOT CHECKED" in output
    assert "NOT CHECKED" in hunt(*kernel("correct"), "--case", "cast", draws=10, status=2)


def test_shards_draw_other_cases_and_merge(tmp_path):
    command = [MXCHECK, "hunt", "--device=cpu", "--case=swizzle", "--draws=100", "--shard=auto"]
    subprocess.run([*MPIRUN, "-np", "2", *command, "--report", tmp_path], check=True, timeout=100)
    shards = [read_report(tmp_path / f"shard-{i}-of-2") for i in (0, 1)]
    assert shards[0]["cases"][0]["case"] != shards[1]["cases"][0]["case"]
    mxcheck("report", tmp_path, "--report", tmp_path)
    assert read_report(tmp_path)["hunt"]["judged"] == sum(
        shard["hunt"]["judged"] for shard in shards
    )


def test_l3_ends_with_a_hunt():
    options = ["--only", "L3", "--contract", "--case", "gemm:launch=plain,data=scattered"]
    environment = {**os.environ, "TAKES": "M<=8,N<=8,K<=60000"}
    output = run(*kernel("drops_the_remainder_of_splits"), *options, status=1, env=environment)
    assert re.search(r"hunt: \d+ cases .*; [1-9]\d* failed; .*seed 0", output), output[-500:]


def test_helpers_sieve_and_may_crash():
    environment = {**os.environ, "OMP_NUM_THREADS": "8", "TAKES": "M<=8,N<=8"}
    options = ["--case", "gemm:data=scattered", "--fail-fast"]
    assert "crashed" in hunt(*kernel("crashes_when_long"), *options, status=1, env=environment)
    assert "dropped" in hunt(
        *kernel("drops_the_remainder_of_splits"), *options, status=1, env=environment
    )


def test_keys_that_enlarge_a_shape_do_not_slow_a_hunt(tmp_path):
    contract = "grouped_cast:grouping=masked,groups=500,sizes=aligned"
    hunt("--case", contract, "--report", tmp_path, draws=30)
    shapes = [re.search(r"shape=(\d+)x(\d+)", c["case"]) for c in read_report(tmp_path)["cases"]]
    assert 0 < max(int(shape[1]) * int(shape[2]) for shape in shapes) < 2**26
