"""Grouped casts and products."""

import h5py
import numpy as np
import pytest
from support import (
    FAULTY_GROUPS,
    e4m3_values,
    expected_of,
    golden_of,
    mxcheck,
    only_case,
    run,
    verify_outputs,
)


def spans(tensors, grouping):
    counts = tensors["input/counts"]
    rows = len(tensors["input/x" if "input/x" in tensors else "input/a"])
    starts = (
        np.cumsum(counts) - counts
        if grouping == "packed"
        else np.arange(0, rows, rows // len(counts))
    )
    return [slice(start, start + count) for start, count in zip(starts, counts, strict=True)]


@pytest.mark.parametrize("grouping", ["packed", "masked"])
def test_each_group_is_multiplied_by_its_own_b(tmp_path, grouping):
    case = f"grouped_gemm:scale=scalar,grouping={grouping},sizes=sparse,shape=200x24x40"
    tensors = only_case(golden_of(tmp_path, "--case", case))
    a, b = e4m3_values(tensors["input/a"]), e4m3_values(tensors["input/b"]).reshape(8, 24, 40)
    assert len(set(tensors["input/b_scale"])) > 4
    for group, rows in enumerate(spans(tensors, grouping)):
        scale = float(tensors["input/a_scale"][group]) * float(tensors["input/b_scale"][group])
        assert np.allclose(tensors["expected/d"][rows], a[rows] @ b[group].T * scale, rtol=1e-6)


@pytest.mark.parametrize(("grouping", "bands"), [("packed", 8 + 7), ("masked", 8)])
def test_each_group_is_cast_alone_and_starts_a_band_of_tiles(tmp_path, grouping, bands):
    case = f"grouped_nvfp4_cast:in=f32,scales=blocked,grouping={grouping},shape=1024x64"
    tensors = only_case(golden_of(tmp_path, "--case", case))
    assert tensors["expected/scale"].shape == (bands * 512,)
    start = 0
    for group, rows in enumerate(spans(tensors, grouping)):
        np.save(tmp_path / "x.npy", tensors["input/x"][rows])
        arguments = ["--input", tmp_path / "x.npy", "--case", "nvfp4_cast:scales=blocked"]
        alone = expected_of(only_case(golden_of(tmp_path, *arguments)))
        assert alone["amax"] == tensors["expected/amax"][group]
        assert np.array_equal(alone["data"], tensors["expected/data"][rows])
        assert np.array_equal(
            alone["scale"], tensors["expected/scale"][start:][: alone["scale"].size]
        )
        start += alone["scale"].size


@pytest.mark.parametrize("grouping", ["packed", "masked"])
def test_unused_rows_hold_poison_and_are_not_judged(tmp_path, grouping):
    case = f"grouped_cast:in=f32,grouping={grouping},index=int64,sizes=sparse,shape=256x32"
    tensors = only_case(golden_of(tmp_path, "--case", case))
    assert tensors["input/counts"].dtype == np.int64
    assert list(tensors["input/counts"] == 0) == [1, 0, 1, 1, 0, 0, 0, 1]
    unused = np.ones(256, bool)
    for rows in spans(tensors, grouping):
        unused[rows] = False
    assert np.array_equal(np.isnan(tensors["input/x"]).any(axis=1), unused)

    outputs = expected_of(tensors)
    outputs["data"][unused] = 0x55
    verify_outputs(tmp_path, outputs, 0)
    last = np.flatnonzero(~unused)[-1]
    outputs["data"][last, 3] ^= 1
    output = verify_outputs(tmp_path, outputs, 1)
    assert f"data[{last},3]" in output
    assert "in group 6" in output


def test_groups_replay_from_a_file_unless_its_counts_are_others(tmp_path):
    path = tmp_path / "golden.h5"
    golden_of(
        tmp_path, "--case", "grouped_gemm:scale=mx,scales=8x4,index=int64,groups=3,shape=50x9x40"
    )
    run("--golden", path)
    mxcheck("export", path, "--out", tmp_path / "hex", "--format", "hex")
    words = (tmp_path / "hex/000000/input/counts.hex").read_text().split()
    with h5py.File(path, "r+") as file:
        (counts,) = (group["input/counts"] for group in file.values())
        assert words == [f"{count:016x}" for count in counts]
        file.attrs.clear()
        counts.attrs.clear()
        counts[1] -= 1
    assert "input/counts[1]" in run("--golden", path, status=2)


def test_a_kernel_that_loses_count_at_an_empty_group_fails():
    part = ["--case", "grouped_gemm:scale=mx,data=exact,shape=200x72x160", "--only", "L1"]
    run("--plugin", FAULTY_GROUPS, "--kernel", "correct_gemm", *part)
    output = run(
        "--plugin",
        FAULTY_GROUPS,
        "--kernel",
        "empty_groups_keep_their_b",
        *part,
        "--verbose",
        status=1,
    )
    failed = " ".join(line for line in output.splitlines() if line.startswith("FAIL grouped"))
    assert "sizes=sparse" in failed
    assert "sizes=even" not in failed


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("grouped_cast:groups=0,shape=8x32", "from 1 to 512"),
        ("grouped_cast:groups=513,shape=8x32", "from 1 to 512"),
        ("grouped_cast:grouping=masked,shape=9x32", "a multiple of the 8 groups"),
        ("grouped_gemm:groups=512,shape=8x8192x8192", "over the limit"),
        ("grouped_gemm:a=e4m3,scale=nvfp4,shape=8x8x8", "needs e2m1"),
    ],
)
def test_groups_that_do_not_fit_are_refused(case, cause):
    assert cause in mxcheck("list", "--case", case, status=2)
