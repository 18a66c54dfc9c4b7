"""Each cast and each product of a linear layer is judged."""

import pytest
from support import BUILD, mxcheck, normal, report, run, write_safetensors


@pytest.mark.parametrize(
    ("kernel", "recipe", "wrong"),
    [
        ("floor_in_wgrad", "mxfp8_cublas_rceil", {"wgrad": {"a", "a_scale", "b", "b_scale", "dw"}}),
        ("floor_in_wgrad", "mxfp8_cublas", {}),
        (
            "shows_other_casts",
            "mxfp8_cublas_rceil",
            {"forward": {"y"}, "dgrad": {"dx"}, "wgrad": {"dw"}},
        ),
        ("forgets_alpha", "nvfp4", {"forward": {"y"}, "dgrad": {"dx"}, "wgrad": {"dw"}}),
    ],
)
def test_a_fault_shows_in_its_own_pass_and_tensor(tmp_path, kernel, recipe, wrong):
    plugin = ["--plugin", BUILD / "tests/libfaulty_linear.so", "--kernel", kernel]
    contract = ["--level=L0", "--contract", f"--case=linear:recipe={recipe}"]
    found = {
        case["case"].split("pass=")[1].split(",")[0]: {
            name for name, output in case["kernel_error"]["outputs"].items() if output["wrong"]
        }
        for case in report(tmp_path, *plugin, *contract, status=int(bool(wrong)))["cases"]
    }
    assert found == {"forward": set(), "dgrad": set(), "wgrad": set(), **wrong}


def layer(tmp_path, **shapes):
    tensors = {f"mlp.{name}": ("F32", normal(*shape)) for name, shape in shapes.items()}
    return ["--input", write_safetensors(tmp_path / "step.safetensors", tensors)]


def test_a_layers_tensors_give_its_three_passes(tmp_path):
    step = layer(tmp_path, x=(2, 20, 70), w=(33, 70), grad=(2, 20, 33), bias=(33,))
    cases = report(tmp_path, *step, "--case=linear:recipe=nvfp4")["cases"]
    shapes = {case["case"].split("shape=")[1].split(",")[0] for case in cases}
    assert shapes == {"40x33x70", "40x70x33", "33x70x40"}
    assert len(report(tmp_path, *step, "--case=linear:pass=dgrad")["cases"]) == 1
    mxcheck("golden", *step, "--case=linear:recipe=nvfp4", "--out", tmp_path / "step.h5")
    assert "3 passed" in run("--golden", tmp_path / "step.h5")


def test_mistakes_are_named(tmp_path):
    assert "no 'grad' beside it" in run(
        *layer(tmp_path, x=(4, 8), w=(2, 8)), "--case=linear", status=2
    )
    assert "'mlp.w' is 2x9" in run(
        *layer(tmp_path, x=(4, 8), w=(2, 9)), "--case=linear:pass=forward", status=2
    )
    assert "has rule=floor" in run(
        "--case=linear:recipe=mxfp8_cublas,rule=rceil,shape=1x1x1", status=2
    )


def test_a_layer_of_several_chunks():
    assert "1 passed" in run("--case=linear:recipe=nvfp4,pass=wgrad,shape=2200x2100x40")
