"""Tensors of any rank: a batch gives each of them leading dimensions."""

import json

import mxcheck as package
import numpy as np
import pytest
from support import expected_of, golden_of, mxcheck, only_case, run, verify_outputs

PRODUCT = "gemm:a=f32,batch=2x3"
CAST = "cast:fmt=e2m1,axis=both,scales=blocked,batch=2x3,shape=40x70"


def multiply(a, b, out):
    out[0][...] = a.astype(np.float64) @ b.swapaxes(-1, -2)


@pytest.mark.parametrize("strides", ["dense", "odd", "transposed"])
def test_a_batched_product_is_judged_in_each_matrix(strides):
    def repeats_a_matrix(a, b, out):
        assert a.shape == (2, 3, 5, 33)
        assert out[0].shape == (2, 3, 5, 7)
        multiply(a, b, out)
        out[0][1, 2] = out[0][0, 0]

    case = f"{PRODUCT},strides={strides},shape=5x7x33,data=normal"
    assert package.check(multiply, case)
    assert "d[1,2,0,0]: expected" in package.check(repeats_a_matrix, case).summary


def test_files_and_references_have_the_batch_in_their_shapes(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--case", CAST))
    outputs = expected_of(tensors)
    assert tensors["input/x"].shape == (2, 3, 40, 70)
    assert (outputs["data_col"].shape, outputs["scale"].shape) == ((2, 3, 20, 70), (2, 3, 512))
    alone = package.reference(
        "cast:in=bf16,fmt=e2m1,axis=both,scales=blocked", x=tensors["input/x"][1, 1]
    )
    for name, array in outputs.items():
        assert np.array_equal(alone["expected"][name], array[1, 1])
        assert np.array_equal(package.reference(CAST)["expected"][name], array)

    assert "PASS" in verify_outputs(tmp_path, outputs, 0)
    exchanged = {**outputs, "data": outputs["data"].reshape(3, 2, 40, 35)}
    assert "it is 3x2x40x35, but should be 2x3x40x35" in verify_outputs(tmp_path, exchanged, 1)
    outputs["scale"][1, 0, 16] ^= 1
    assert "scale[1,0,16]: expected" in verify_outputs(tmp_path, outputs, 1)

    mxcheck("export", tmp_path / "golden.h5", "--out", tmp_path / "raw")
    (x,) = json.loads((tmp_path / "raw/manifest.json").read_text())["cases"][0]["input"]
    assert x["shape"] == [2, 3, 40, 70]
    assert (tmp_path / "raw" / x["file"]).read_bytes() == tensors["input/x"].tobytes()


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (CAST, "the kernel does not know the key batch"),
        ("cast:batch=0,shape=1x1", "up to 6 sizes from 1"),
        ("cast:batch=64x65,shape=1x1", "at most 4096"),
        ("cast:batch=4096,shape=4096x4096", "over the limit of 2^34"),
        ("grouped_cast:batch=2,shape=8x8", "cannot be of groups"),
    ],
)
def test_what_cannot_be_batched_is_refused(case, message):
    assert message in run("--case", case, status=2)
