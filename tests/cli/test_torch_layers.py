"""MXLinear as a module, sharded casts, and the training example."""

import copy
import importlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import NIGHTLY, ROOT, report

torch = pytest.importorskip("torch")
mx = pytest.importorskip("mxcheck.torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# The tensors are small, and on a busy machine more threads would only spin.
torch.set_num_threads(1)


def gradients(model, x):
    x = x.clone().requires_grad_()
    y = model(x)
    return [y, *torch.autograd.grad(y.sum() + y.square().sum(), [x, *model.parameters()])]


@pytest.mark.parametrize("recipe", mx.RECIPES)
def test_a_converted_model_is_near_the_original_and_compiles_to_the_same(recipe):
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(96, 41, device=DEVICE))
    model = mx.convert(copy.deepcopy(plain), recipe)
    assert model.state_dict().keys() == plain.state_dict().keys()
    x = torch.randn(3, 11, 96, device=DEVICE)
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    limit = 0.1 if "fp8" in recipe else 0.3
    for exact, eager, traced in zip(
        *(gradients(m, x) for m in (plain, model, compiled)), strict=True
    ):
        assert 0 < (eager - exact).norm() < limit * exact.norm()
        torch.testing.assert_close(traced, eager)


@pytest.mark.parametrize("recipe", ["mxfp8_cublas_rceil", "nvfp4"])
@pytest.mark.parametrize("tokens", [0, 37])
def test_repeated_launches_give_what_the_ops_give(recipe, tokens):
    """The profiler sees each op, so under it nothing is repeated."""
    kernel = "cuda" if DEVICE == "cuda" else "portable"

    def results(x, w):
        y = mx.linear(x, w, recipe=recipe, gemm_kernel=kernel)
        return [y, *torch.autograd.grad(y, (x, w), y.detach())]

    square = torch.randn(37, 72, device=DEVICE, requires_grad=True)
    pairs = [(square, square)] + [
        [torch.randn(rows, 72, device=DEVICE, requires_grad=True) for rows in (tokens, 37)]
        for _ in range(3)
    ]
    for x, w in [*pairs, pairs[0]]:
        with torch.autograd.profiler.profile() as profile:
            expected = results(x, w)
        assert any(event.name == "mxcheck::gemm" for event in profile.function_events)
        for ours, theirs in zip(results(x, w), expected, strict=True):
            assert torch.equal(ours, theirs)


def test_autocast_frozen_weights_and_a_broadcast_gradient():
    layer = mx.MXLinear(64, 32, device=DEVICE)
    layer.weight.requires_grad_(False)
    x = torch.randn(64, device=DEVICE, requires_grad=True)
    with torch.autocast(DEVICE, torch.bfloat16):
        y = layer(x)
    assert (y.shape, y.dtype) == ((32,), torch.bfloat16)
    y.sum().backward()
    assert (x.grad - layer.weight.sum(dim=0)).norm() < 0.1 * x.grad.norm()
    assert layer.weight.grad is None


def test_a_second_derivative_is_refused():
    x = torch.randn(4, 32, device=DEVICE, requires_grad=True)
    y = mx.MXLinear(32, 32, device=DEVICE)(x)
    (dx,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        (dx + x).sum().backward()


def test_convert_keeps_parameters_and_leaves_out_what_it_is_told_to():
    model = torch.nn.ModuleDict({name: torch.nn.Linear(32, 32) for name in ("body", "head")})
    weight = model["body"].weight
    mx.convert(model, only=lambda name: name != "head")
    assert [type(layer) for layer in model.values()] == [mx.MXLinear, torch.nn.Linear]
    assert model["body"].weight is weight
    with pytest.raises(ValueError, match="choose from mxfp8_emulated"):
        mx.convert(model, "mxfp9")


def test_sharded_casts_equal_unsharded_ones(tmp_path):
    command = [sys.executable, Path(__file__).with_name("sharded_casts.py"), tmp_path / "store"]
    ranks = [subprocess.Popen([*command, str(rank)]) for rank in range(2)]
    try:
        assert [rank.wait(timeout=120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()


def test_the_training_example_learns_and_its_saved_step_passes(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.syspath_prepend(ROOT / "examples")
    example = importlib.import_module("train_llama")
    if not NIGHTLY:
        monkeypatch.setattr(example, "LAYERS", 1)
    options = ["--recipes", "bf16", "nvfp4", "--seeds=0", "--steps=4", "--batch=1"]
    monkeypatch.setattr(sys, "argv", ["train_llama.py", *options, f"--out={tmp_path}"])
    example.main()
    for run in json.loads((tmp_path / "losses.json").read_text()):
        assert run["losses"][-1] < run["losses"][0]
    assert (tmp_path / "losses.png").stat().st_size > 0
    saved = report(tmp_path, "--input", tmp_path / "nvfp4.h5", "--case=linear:recipe=nvfp4")
    assert [case["verdict"] for case in saved["cases"]] == ["pass"] * example.LAYERS * 4 * 3
