"""The reference against what torchao produced on a GPU. The file is not part of the project."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import ROOT, golden_of, only_case

VECTORS = Path(os.environ.get("MXCHECK_VECTORS", ROOT.parent / "shared/vectors"))
CASTS = VECTORS / "torchao-casts.h5"
pytestmark = pytest.mark.skipif(
    not CASTS.exists(), reason=f"{CASTS} is absent; set MXCHECK_VECTORS"
)


def stored(name):
    with h5py.File(CASTS, "r") as file:
        return file[name][()]


def ours(folder, case):
    return only_case(golden_of(folder, "--input", CASTS, "--case", case))


@pytest.mark.parametrize("convention", ["torchao", "default"])
def test_mx_casts_agree_but_for_two_known_differences(tmp_path, convention):
    for dtype in ["f32", "bf16"]:
        for fmt in ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1"]:
            for rule in ["floor", "ceil", "even", "rceil"]:
                keys = f"in={dtype},fmt={fmt},rule={rule},convention={convention}"
                tensors = ours(tmp_path, f"cast:{keys},data=@input_{dtype}")
                data, scale = (stored(f"{dtype}_{fmt}_{rule}_{x}") for x in ["data", "scale"])
                differs = tensors["expected/scale"] != scale
                # Under `even`, torchao marks finite blocks near FLT_MAX as NaN.
                assert differs.sum() == (26 if rule == "even" else 0)
                assert (scale[differs] == 255).all()
                assert (tensors["expected/scale"][differs] >= 240).all()
                judged = np.repeat(scale != 255, 16 if fmt == "e2m1" else 32, axis=1)
                assert np.array_equal(tensors["expected/data"][judged], data[judged])


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_blocked_scales(tmp_path, dtype):
    tensors = ours(tmp_path, f"cast:in={dtype},scales=blocked,data=@input_{dtype}")
    assert np.array_equal(tensors["expected/scale"], stored(f"{dtype}_e4m3_floor_scale_blocked"))


def nvfp4(folder, levels, convention):
    keys = f"in=bf16,levels={levels},convention={convention}"
    return ours(folder, f"nvfp4_cast:{keys},data=@nvfp4_input_bf16")


@pytest.mark.parametrize(("levels", "name"), [(1, "one"), (2, "two")])
def test_nvfp4(tmp_path, levels, name):
    tensors = nvfp4(tmp_path, levels, "torchao")
    assert np.array_equal(tensors["expected/data"], stored(f"nvfp4_{name}_level_data"))
    assert np.array_equal(tensors["expected/scale"], stored(f"nvfp4_{name}_level_scale"))
    if levels == 2:
        scale = tensors["expected/amax"][0] * (np.float32(1) / np.float32(2688))
        assert scale == stored("nvfp4_tensor_scale")


def test_torchao_on_a_cpu_is_another_convention(tmp_path):
    changed = nvfp4(tmp_path, 2, "torchao-cpu")["expected/data"] ^ stored("nvfp4_two_level_data")
    assert np.count_nonzero(changed & 15) + np.count_nonzero(changed >> 4) == 47
