"""The reference for conversion instructions, against NumPy's and CUDA's own host functions."""

import numpy as np
import pytest
from support import BUILD, golden_of, mxcheck, only_case, run, verify_outputs

HEADERS = BUILD / "tests/libcuda_headers.so"


@pytest.mark.skipif(not HEADERS.exists(), reason="needs the CUDA toolkit")
def test_every_conversion_agrees_with_cudas_headers():
    whole = mxcheck("list", "--only", "L4", "--case", "convert").splitlines()
    sampled = "shape=256x256,data=bits"
    cases = [case.replace("shape=131072x32768,data=every", sampled) for case in whole]
    output = run("--plugin", HEADERS, *(f"--case={case}" for case in cases))
    assert f"{len(whole)} passed" in output


def test_every_pattern_is_there(tmp_path):
    x = only_case(golden_of(tmp_path, "--case", "convert:in=f16,shape=whole"))["input/x"]
    assert x.ravel().tolist() == list(range(65536))
    x = only_case(golden_of(tmp_path, "--case", "convert:in=e4m3,shape=whole"))["input/x"]
    assert set(x[:, 0]) == set(x[:, 1]) == set(range(256))


def test_one_wrong_code_fails(tmp_path):
    x = only_case(golden_of(tmp_path, "--case", "convert:out=f16,shape=64x64,data=bits"))["input/x"]
    with np.errstate(all="ignore"):
        y = x.astype(np.float16).view(np.uint16)
    verify_outputs(tmp_path, {"y": y}, 0)
    y.flat[np.isfinite(x).argmax()] ^= 1
    assert "1 of 4096 wrong" in verify_outputs(tmp_path, {"y": y}, 1)
