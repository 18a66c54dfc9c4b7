"""PyTorch tensors, the torchao adapters and the Triton example, where those are installed."""

import runpy

import mxcheck
import pytest
from support import ROOT

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture
def adapters():
    if pytest.importorskip("torchao").__version__ != "0.18.0":
        pytest.skip("these are torchao 0.18.0's faults")
    return pytest.importorskip("mxcheck.torchao")


def test_tensors_have_their_dtypes_and_strides(tmp_path):
    seen = []

    def looks(x, out):
        seen.append([(tensor.dtype, tensor.stride()) for tensor in (x, *out)])

    case = "cast:axis=col,data=normal,strides=dense,shape=64x96"
    assert not mxcheck.check(looks, case, framework="torch", report=tmp_path)
    assert seen[0] == [
        (torch.bfloat16, (96, 1)),
        (torch.float8_e4m3fn, (1, 64)),
        (torch.float8_e8m0fnu, (96, 1)),
    ]


def test_torchaos_faults_are_named_and_shrunk_to_one_block(tmp_path, adapters):
    case = "cast:in=f32,rule=rceil"
    result = mxcheck.check(adapters.to_mx, case, framework="torch", report=tmp_path)
    for fault in ("multiplier wrong at scale byte 0", "scale one too low just above a boundary"):
        (small,) = (path for cause, path in result.causes.items() if fault in cause)
        (tensors,) = mxcheck.open_golden(small).values()
        assert tensors["input"]["x"].shape == (1, 32)
        assert not mxcheck.check(adapters.to_mx, case, framework="torch", golden=small)


def test_the_example_ledger_lists_just_torchaos_failures(tmp_path, adapters):
    known = ROOT / "examples/ci/known-failures.yaml"
    options = {"framework": "torch", "known_failures": known, "report": tmp_path}
    result = mxcheck.check(adapters.to_mx, "cast:in=f32,rule=rceil", **options)
    assert result.passed, result.summary


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("to_mx", "cast:fmt=e2m1,axis=both,scales=blocked"),
        ("nvfp4_quantize", "nvfp4_cast:convention=torchao-cpu"),
    ],
)
def test_torchao_passes_on_normal_data(tmp_path, adapters, name, case):
    kernel = getattr(adapters, name)
    assert mxcheck.check(kernel, f"{case},data=normal", framework="torch", report=tmp_path)


@needs_gpu
@pytest.mark.parametrize(("removed", "passes"), [("", True), (", mask=has_scale", False)])
def test_the_triton_example(tmp_path, removed, passes):
    source = tmp_path / "example.py"
    source.write_text((ROOT / "examples/triton_column_cast.py").read_text().replace(removed, ""))
    example = runpy.run_path(str(source))
    options = {"framework": "torch", "device": "cuda", "report": tmp_path}
    result = mxcheck.check(example["column_cast"], example["CONTRACT"], **options)
    assert result.passed == passes
    assert passes or "scale" in result.summary
