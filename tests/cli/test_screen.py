"""The screen for silent corruption, on the CPU's cores."""

import os
import subprocess

import pytest
from support import MPIRUN, MXCHECK, mxcheck, read_report

SCREEN = ["screen", "--device", "cpu", "--seconds", "1"]
BF16 = [*SCREEN, "--case", "mma:in=bf16"]
CORES = sorted(os.sched_getaffinity(0))


def test_a_clean_screen_takes_every_kind_of_input(tmp_path):
    assert f"on {len(CORES)} cores" in mxcheck(*SCREEN, "--report", tmp_path)
    cases = read_report(tmp_path)["cases"]
    assert len(cases) == 14
    assert all(case["elements"] >= len(CORES) * 256 * 128 for case in cases)


@pytest.mark.parametrize("bit", [0, 31])
def test_one_flipped_bit_is_located(tmp_path, bit):
    fault = ["--inject", f"{CORES[-1]}:{bit}", "--model", "hopper"]
    mxcheck(*BF16, *fault, "--report", tmp_path, status=1)
    (case,) = read_report(tmp_path)["cases"]
    (finding,) = case["diagnosis"]
    assert finding["text"].startswith(f"core {CORES[-1]} of ")
    assert finding["text"].endswith(f" differs in bit {bit}")
    assert "accum=hopper," in case["case"]


@pytest.mark.skipif(len(CORES) < 2, reason="one core cannot be outvoted")
def test_the_merged_report_names_the_odd_rank(tmp_path):
    rank = ["-n", "1", MXCHECK, *BF16, "--shard", "auto", "--report", tmp_path]
    command = [*MPIRUN, *rank, ":", *rank, "--inject", f"{CORES[0]}:5", ":", *rank]
    assert subprocess.run(command, capture_output=True).returncode == 1
    output = mxcheck("report", tmp_path, "--report", tmp_path, status=1)
    assert "rank 1) differs in bit 5" in output
    assert [case["verdict"] for case in read_report(tmp_path)["cases"]] == ["pass", "fail", "pass"]
    assert "rank 1) differs in bit 5" in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--inject", "1023:0"], "did no work"),
        (["--inject", "0:32"], "a bit below 32"),
        (["--model", "volta"], "has no instruction"),
        (["--kernel", "wgmma"], "none of the chosen instructions"),
    ],
)
def test_a_screen_that_cannot_do_as_asked_does_not_pass(arguments, message):
    assert message in mxcheck(*BF16, *arguments, status=2)
