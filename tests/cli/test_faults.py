"""Each judge can fail, and says why."""

import re
import subprocess

import pytest
from support import FAULTY, FAULTY_OUTPUTS, SHARE, mxcheck, report, run

ROW_CASTS = ["--case", "cast:axis=row,fmt=e4m3", "--case", "cast:axis=row,fmt=e2m1"]

EVIDENCE = {
    "floor_rule": "the largest in its block",
    "float_log2": "data=boundaries",
    "narrowed_amax": "in=f32",
    "ties_away": "data=midpoints",
    "ties_away_in_lane_29": "data=midpoints",
    "multiplier_at_byte_0": "scale should be 0x00 (2^-127)",
    "nan_dropped": "expected 0xff (NaN)",
    "flushes_subnormals": "data=subnormals",
    "loses_minus_zero": "expected 0x80 (-0), actual 0x00 (0)",
    "finite_block_marked": "actual 0xff (NaN)",
    "swapped_nibbles": "fmt=e2m1",
    "ignores_stride": "strides=padded",
    "reads_padding": "shape=33x63,",
    "skips_last_element": "never written",
    "skips_zero_codes": "never written",
    "skips_scale_padding": "this byte pads the blocked layout",
    "ors_into_output": "differs between two launches",
    "overruns": "wrote past the end of data, at byte +0",
    "underruns": "wrote before the start of scale, at byte -1",
    "writes_padding": "wrote into the padding of data, after row 0",
    "overruns_workspace": "wrote past the end of the workspace",
    "changes_input": "changed its input x",
    "wrong_every_other_launch": "differs between two launches",
    "reports_an_error": "the kernel failed: planted <b>error</b> ??",
}


def test_the_kernel_without_a_fault_passes():
    assert "0 failed, 0 errors" in run(
        "--plugin", FAULTY, "--kernel", "correct", *ROW_CASTS, *SHARE
    )


@pytest.mark.parametrize("fault", EVIDENCE)
def test_planted_fault_fails_l1(fault):
    evidence = EVIDENCE[fault]
    keys = f",{evidence}" if evidence.startswith("data=") else ""
    casts = [word + keys if ":" in word else word for word in ROW_CASTS]
    output = run(
        "--plugin", FAULTY, "--kernel", fault, "--level=L1", "--fail-fast", *casts, status=1
    )
    assert evidence in output


@pytest.mark.parametrize(
    ("case", "place"),
    [
        ("cast:axis=both,shape=70x33", "scale_col[2,32]"),
        ("cast:axis=col,scales=blocked,shape=70x33", "scale_col[511]"),
        ("cast:shape=700x9000", "scale[699,281]"),
        ("cast:scales=blocked,shape=640x9216", f"scale[{640 * 288 - 1}]"),
        ("nvfp4_cast:shape=3x17", "amax[0]"),
        ("nvfp4_cast:levels=1,shape=3x17", "scale[2,1]"),
        ("dequantize:fmt=e2m1,axis=col,data=codes,shape=5x7", "y[4,6]"),
        ("nvfp4_dequantize:data=codes,shape=1x7", "y[0,6]"),
        ("fp8_cast:scale=block128,shape=130x130", "scale[1,1]"),
        ("gemm:a=bf16,out=bf16,data=ones,shape=130x2100x5", "d[129,2099]"),
        ("proj_rope:data=exact,shape=40x384x32", "scale_col[1,383]"),
        ("hadamard:data=ones,shape=3x32", "y[2,31]"),
        ("stochastic_cast:shape=3x64", "scale[2,1]"),
        ("grouped_cast:sizes=even,shape=16x64", "scale[15,1]"),
        ("grouped_gemm:sizes=even,data=ones,shape=16x5x8", "d[15,4]"),
        ("swizzle:scales=cdna4,shape=64x8", "blocked[511]"),
        ("swizzle:shape=128x4", "blocked[511]"),
        ("unswizzle:shape=130x5", "scale[129,4]"),
    ],
)
def test_one_wrong_bit_is_located_in_every_operation(tmp_path, case, place):
    (result,) = report(tmp_path, "--plugin", FAULTY_OUTPUTS, "--case", case, status=1)["cases"]
    outputs = result["kernel_error"]["outputs"].values()
    assert [wrong["where"] for output in outputs for wrong in output["mismatches"]] == [place]
    assert sum(output["ulp_histogram"]["1"] for output in outputs) == 1


def test_a_sweep_fails_on_the_host_too():
    case = "cast:data=pairs,shape=16384x2176"
    assert "data[" in run("--plugin", FAULTY, "--kernel", "ties_away", "--case", case, status=1)
    run("--case", case)


@pytest.mark.parametrize("kernel", ["floor_rule", '<i>it\'s & "odd"'])
def test_a_failure_has_the_facts_and_replays(kernel):
    case = ["--seed", 7, "--case", "cast:rule=rceil,shape=8x64"]
    output = run("--plugin", FAULTY, "--kernel", kernel, *case, status=1)
    code = r"0x\w+ \(\S+\)"
    assert re.search(
        rf"data\[\d,\d+\]: expected {code}, actual {code}\n +input: x\[.* = {code}", output
    )
    command = re.search(r"replay: (.*)", output).group(1)
    again = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert again.returncode == 1
    assert again.stdout.split("replay")[0] == output.split("replay")[0]


def test_a_kernel_that_declines_everything_does_not_pass():
    output = run("--plugin", FAULTY, "--kernel", "declines", "--level", "L0", status=2)
    assert "needs <other> hardware" in output
    assert "no case was checked" in output


def test_strict_refuses_declined_cases():
    arguments = ["--plugin", FAULTY, "--kernel", "correct", "--level", "L0"]
    assert "row-wise only" in run(*arguments)
    assert "--strict" in run(*arguments, "--strict", status=2)


def test_an_operation_that_the_plugin_lacks_is_not_green():
    output = run("--plugin", FAULTY, "--case", "swizzle:shape=4x4", status=2)
    assert "no chosen kernel has this operation" in output


def test_a_library_that_is_no_plugin(tmp_path):
    (tmp_path / "empty.so").write_bytes(b"")
    assert "empty.so" in mxcheck("run", "--plugin", tmp_path / "empty.so", status=2)
