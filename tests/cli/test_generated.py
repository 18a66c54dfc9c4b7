"""The generated cases of the levels, and how they are fitted to a kernel."""

import itertools
import os
import re

import pytest
from support import FAULTY_SIZES, NIGHTLY, mxcheck, read_report, report, run, timeless

# Each with the contract that shows it.
FAULTS = {
    "long_k_as_tf32": "gemm:a=f32",
    "long_k_narrows_scales": "gemm:scale=outer",
    "long_k_narrows_alpha": "gemm:scale=nvfp4,out=bf16",
    "long_k_loses_nan": "gemm:out=bf16",
    "drops_a_tail_of_96": "gemm:out=bf16",
    "drops_the_last_past_16384": "gemm:scale=mx,out=bf16",
    "both_past_512": "gemm",
    "undecoded_scale_for_few_columns": "gemm:scale=mx",
    "scales_ignore_n": "grouped_gemm:scale=block128",
    "k_stops_at_256": "grouped_gemm",
    "zero_past_128_columns": "grouped_gemm:scale=mx",
    "flushes_subnormal_scales": "grouped_gemm:scale=nvfp4",
    "counts_groups_in_a_byte": "grouped_cast",
    "rows_in_16_bits": "cast",
    "clamps_transform": "hadamard",
    "clamps_groups": "grouped_nvfp4_cast",
}
ONE_PATTERN = ["--only", "L1", "--contract", "--case", "gemm:data=scattered,variant=default"]


def kernel(name):
    return ["--plugin", FAULTY_SIZES, "--kernel", name]


def keys_of(text):
    keys = dict(pair.split("=") for pair in text.split(":")[1].split(","))
    return {**keys, **dict(zip("MNK", map(int, keys["shape"].split("x")), strict=False))}


def listed(*options):
    return [keys_of(word) for word in mxcheck("list", *options).split() if "shape=" in word]


def passed(results):
    return [keys_of(case["case"]) for case in results["cases"] if case["verdict"] == "pass"]


@pytest.mark.parametrize("name", FAULTS)
def test_l1_fails_a_fault_of_some_sizes(name):
    run(
        *kernel(name), "--only", "L1", "--contract", "--case", FAULTS[name], "--fail-fast", status=1
    )
    if NIGHTLY:
        run(*kernel(name), "--only", "L1", "--fail-fast", status=1)


def size_class(size):
    if size % 8:
        return "one" if size == 1 else "tiny" if size < 8 else "ragged" if size < 512 else "ragged+"
    if size <= 512:
        return "whole" if size % 128 == 0 else "small" if size in (8, 16, 32, 64) else "remainder"
    return "several" if size < 2048 else "long" if size <= 2**15 else "past"


@pytest.mark.parametrize("op", ["gemm", "fp8_cast"])
def test_every_pair_is_covered(op):
    cases = [
        case
        for case in listed("--level", "L2", "--case", op)
        if "0" not in case["shape"].split("x")
    ]
    dimensions = [letter for letter in "MNK" if letter in cases[0]]
    rows = [
        {**case, **{letter: size_class(case[letter]) for letter in dimensions}} for case in cases
    ]
    for first, second in itertools.combinations([*dimensions, "data", "strides", "scale"], 2):
        wanted = set(itertools.product({row[first] for row in rows}, {row[second] for row in rows}))
        # Two dimensions past 2^15 are L3's.
        assert wanted - {(row[first], row[second]) for row in rows} <= {("past", "past")}
    for letter in dimensions:
        assert len({row[letter] for row in rows}) == 10
        assert {case[letter] for case in cases} >= set(range(128, 256, 8))


@pytest.mark.parametrize("contract", ["cast", "hadamard", "gemm", "grouped_gemm", "proj_rope"])
def test_l3_has_both_sides_of_2_to_the_31(contract):
    def elements(case):
        groups = int(case.get("groups", 1))
        return case["N"] * (case["K"] * groups if "K" in case else case["M"])

    shares = [
        elements(case) / 2**31 for case in listed("--only", "L3", "--contract", "--case", contract)
    ]
    assert any(0.99 < share < 1 for share in shares)
    assert any(1 < share < 1.03 for share in shares)


def test_a_filter_gets_as_many_shapes_as_a_contract():
    keys = "cast:in=f32,fmt=e2m3,rule=even,axis=col"
    assert len({case["shape"] for case in listed("--only", "L1", "--case", keys)}) > 300


@pytest.mark.parametrize("way", [{"TAKES": "k % 128"}, {"DECLINES": "128"}])
def test_cases_fit_a_kernel_that_needs_k_in_128s(tmp_path, way):
    results = report(tmp_path, *kernel("correct"), *ONE_PATTERN, env={**os.environ, **way})
    cases = passed(results)
    assert all(case["K"] % 128 == 0 for case in cases)
    whole = listed(*ONE_PATTERN)
    for letter in "MN":
        assert {case[letter] for case in cases} >= {case[letter] for case in whole} - {0}
    assert len(cases) > 0.7 * len(whole)
    assert (results["counts"]["unsupported"] == 0) == ("TAKES" in way)
    (classes,) = results["size_classes"]
    assert classes["judged"]["K"]["ragged"] == 0 < classes["judged"]["K"]["past 2^15"]
    assert "K one, tiny, ragged" in (tmp_path / "summary.md").read_text().replace("K empty, ", "K ")


def test_a_fault_is_found_among_the_fitted_cases():
    environment = {**os.environ, "DECLINES": "32", "TAKES": "N=72, M<=16"}
    output = run(
        *kernel("drops_a_tail_of_96"), *ONE_PATTERN, "--fail-fast", status=1, env=environment
    )
    assert re.search(r"shape=\d+x72x\d+,.*the last 96 of K are dropped", output, re.DOTALL)


def test_shards_fit_cases_as_one_run_does(tmp_path):
    options = [*kernel("correct"), *ONE_PATTERN]
    environment = {**os.environ, "DECLINES": "64", "TAKES": "M<=4,N<=40"}
    whole = report(tmp_path / "whole", *options, env=environment)
    for shard in 0, 1:
        run(*options, "--shard", f"{shard}/2", "--report", tmp_path / f"{shard}", env=environment)
    mxcheck("report", tmp_path / "0", tmp_path / "1", "--report", tmp_path / "merged")
    assert timeless(read_report(tmp_path / "merged"))["cases"] == timeless(whole)["cases"]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("Q%8", "names none of the dimensions MNK"),
        ("K/8", "is not like"),
        ("K=20,K%8", "no size of K"),
    ],
)
def test_a_mistake_in_the_sizes_is_named(sizes, message):
    assert message in run(*kernel("correct"), status=2, env={**os.environ, "TAKES": sizes})


def test_a_kernel_is_not_given_other_sizes_than_it_states():
    environment = {**os.environ, "TAKES": "K=2^n"}
    output = run(*kernel("correct"), "--case", "gemm:shape=8x8x24", status=2, env=environment)
    assert "the kernel's sizes are K=2^n" in output


@pytest.mark.parametrize(("name", "status"), [("drops_a_tail_of_96", 0), ("correct", 1)])
def test_a_known_failure_is_stale_only_if_no_generated_case_fails(tmp_path, name, status):
    (tmp_path / "known.yaml").write_text("failures: [{case: gemm, reason: its tail}]")
    options = ["--only", "L1", "--case", "gemm:a=f16,out=f16,data=ones,strides=dense"]
    environment = {**os.environ, "TAKES": "M=8,N=8"}
    output = run(
        *kernel(name),
        *options,
        "--known-failures",
        tmp_path / "known.yaml",
        status=status,
        env=environment,
    )
    assert ("unexpected pass" in output) == (name == "correct")


def test_cases_that_are_run_ahead_give_the_same_report(tmp_path):
    shapes = ", ".join(f"{rows}x{cols}" for rows in range(1, 41) for cols in range(1, 52))
    (tmp_path / "suite.yaml").write_text(f"sweeps: [{{op: cast, variant: all, shape: [{shapes}]}}]")
    alone, ahead = (
        report(
            tmp_path / threads,
            "--suite",
            tmp_path / "suite.yaml",
            env={**os.environ, "OMP_NUM_THREADS": threads},
        )
        for threads in ("1", "8")
    )
    assert timeless(alone) == timeless(ahead)
