"""A kernel that crashes or hangs costs one case, and not the run."""

import pytest
from support import BUILD, report

UNRULY = ["--plugin", BUILD / "tests/libunruly.so", "--timeout", 1]


def cases(*shapes):
    return [f"--case=cast:shape={shape}" for shape in shapes]


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("crashes", "the kernel crashed (Segmentation fault)"),
        ("aborts", "the kernel crashed (Aborted)"),
        ("exits", "the kernel ended the process with status 0"),
        ("hangs", "the kernel hung"),
    ],
)
def test_the_run_goes_on(tmp_path, kernel, reason):
    shapes = cases("4x64", "5x64", "300x4096", "5x32")
    results = report(tmp_path, *UNRULY, "--kernel", kernel, *shapes, status=1)["cases"]
    assert [result["verdict"] for result in results] == ["pass", "error", "pass", "error"]
    assert reason in results[1]["reason"]


def test_a_kernel_that_keeps_hanging_is_given_up(tmp_path):
    shapes = cases("5x1", "5x2", "5x3", "4x64")
    results = report(tmp_path, *UNRULY, "--kernel", "hangs", *shapes, status=1)["cases"]
    assert [result["verdict"] for result in results] == ["error"] * 4
    assert results[3]["reason"] != results[2]["reason"]
