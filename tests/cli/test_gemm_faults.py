"""Each check on a sum can fail, and says which it was."""

import re
import subprocess

import pytest
from support import FAULTY_GEMM, SHARE, report, run

BF16 = "gemm:a=bf16,b=bf16"
MXFP8 = "gemm:a=e4m3,b=e4m3,scale=mx,scales=blocked"
DEEP = ",shape=128x128x4096"

# A fault, the part of L1 that it is run on, and what the failure says.
FAULTS = [
    (
        "drops_one_product",
        BF16 + ",out=f32,data=cancel" + DEEP,
        r"d: 1 of 16384 wrong\n +d\[0,77\]",
    ),
    ("drops_the_tail", BF16 + ",out=bf16,data=exact,shape=24x40x5001", "exact check"),
    ("one_wrong_scale", MXFP8 + ",data=exact,shape=128x128x256", r"d\[\d+,37\]"),
    ("narrow_partials", BF16 + ",out=bf16,data=cancel" + DEEP, "exact check"),
    ("narrow_partials", MXFP8 + ",data=cancel" + DEEP, "exact check"),
    ("widens_to_bf16", MXFP8 + ",data=range", r"actual \S+ \((NaN|-?inf)\)"),
    ("loses_a_mantissa_bit", "gemm:a=f16,data=single", "exact check"),
    ("narrows_scales", "gemm:scale=outer,data=range", "bound check"),
    ("flushes_subnormals", BF16 + ",data=subnormals", "bound check"),
    ("drops_nan", MXFP8 + ",data=specials", r"expected \S+ \(NaN\)"),
    ("truncates_the_result", BF16 + ",out=bf16,data=normal,shape=64x64x256", "bound check"),
    ("skips_last_element", BF16 + ",data=bits", "never written"),
    ("undeclared_hopper", "gemm:scale=scalar,shape=64x64x256", "with 23 fraction bits"),
    ("short_alignment", BF16 + ",shape=64x64x256", "model check: hopper gives"),
    ("short_alignment", "gemm:scale=scalar,shape=64x64x256", "model check: hopper gives"),
    ("short_result", BF16 + ",shape=64x64x256", "model check: hopper gives"),
    ("other_schedule", BF16 + ",shape=64x64x256", "model check: hopper gives"),
    ("searched_short_alignment", BF16 + ",shape=65x112x100", "no schedule of hopper-search"),
    ("fickle", BF16 + ",data=normal,shape=64x64x256", "model check: hopper gives"),
    ("floor_rule", "gemm:out=e4m3,rule=rceil", r"d_scale\["),
]


@pytest.mark.parametrize(("kernel", "part", "evidence"), FAULTS)
def test_planted_fault_fails_l1(kernel, part, evidence):
    output = run(
        "--plugin",
        FAULTY_GEMM,
        "--kernel",
        kernel,
        "--only",
        "L1",
        "--case",
        part,
        "--fail-fast",
        status=1,
    )
    assert re.search(evidence, output), output[:3000]


@pytest.mark.parametrize("kernel", ["correct", "hopper", "declared_partials"])
def test_the_same_kernels_pass_without_the_fault(kernel):
    parts = [BF16 + ",shape=64x64x256", BF16 + ",data=cancel" + DEEP, MXFP8 + ",shape=128x128x256"]
    cases = [word for part in parts for word in ("--case", part)]
    assert "0 failed" in run(
        "--plugin", FAULTY_GEMM, "--kernel", kernel, "--only", "L1", *cases, *SHARE
    )


def test_one_dropped_product_passes_the_bound_alone():
    run("--plugin", FAULTY_GEMM, "--kernel", "drops_one_product", "--case", BF16 + DEEP)


@pytest.mark.parametrize(("accum", "status"), [("declared", 0), ("exact", 1), ("hopper", 1)])
def test_the_cases_accum_overrides_the_kernels(accum, status):
    case = f"gemm:accum={accum},shape=8x8x512"
    run("--plugin", FAULTY_GEMM, "--kernel", "correct", "--case", case, status=status)


@pytest.mark.parametrize(("rows", "cause"), [(1, "fraction_bits is 2"), (2, "no option -q7")])
def test_a_bad_declaration_is_an_error(rows, cause):
    arguments = ["--kernel", "nonsense", "--case", f"gemm:shape={rows}x8x8"]
    assert cause in run("--plugin", FAULTY_GEMM, *arguments, status=1)


def test_every_variant_is_run_and_replays(tmp_path):
    arguments = ["--plugin", FAULTY_GEMM, "--kernel", "variants", "--case"]
    cases = report(tmp_path, *arguments, "gemm:variant=all,shape=4x4x4", status=1)["cases"]
    assert [case["verdict"] for case in cases] == ["pass", "pass", "fail"]
    assert "variant=2" in cases[2]["replay"]
    assert subprocess.run(cases[2]["replay"], shell=True, capture_output=True).returncode == 1
    assert "no such variant" in run(*arguments, "gemm:variant=3,shape=4x4x4", status=2)


@pytest.mark.parametrize(("variant", "status"), [("all", 0), ("2", 2), ("default", 1)])
def test_a_published_fault_is_excused_only_in_a_variant_that_was_asked_for(variant, status):
    case = f"gemm:variant={variant},shape=4x4x4"
    output = run("--plugin", FAULTY_GEMM, "--kernel", "published", "--case", case, status=status)
    assert ("expected failure (1): known fault: number 7" in output) == (status != 1)
