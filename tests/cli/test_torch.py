"""PyTorch tensors, the torchao adapters and the Triton example, where those are installed."""

import ctypes
import gc
import re
import runpy

import mxcheck
import numpy as np
import pytest
from support import NIGHTLY, ROOT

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


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_tensors_that_a_kernel_keeps_stay_valid(tmp_path, device):
    kept = []

    def keeps(x, out):
        kept.append((x[1:], x[1:].clone()))
        try:
            raise ValueError
        except ValueError as error:
            kept.append((error.__traceback__, x.clone()))
        out[0].view(torch.uint8).fill_(7)
        kept.append((out[0], out[0].clone()))

    case = "cast:shape=300x256,data=normal,strides=padded"
    for seed in range(2):
        mxcheck.check(keeps, case, framework="torch", device=device, seed=seed, report=tmp_path)
    gc.collect()
    assert len(kept) >= 12
    for held, copy in kept:
        tensor = held if torch.is_tensor(held) else held.tb_frame.f_locals["x"]
        assert torch.equal(tensor.view(torch.uint8), copy.view(torch.uint8))


@pytest.mark.parametrize("framework", ["numpy", "torch"])
@pytest.mark.parametrize("fmt", ["e4m3", "e5m2"])
def test_a_result_of_a_similar_dtype_is_refused(tmp_path, framework, fmt):
    types = torch if framework == "torch" else pytest.importorskip("ml_dtypes")
    case = f"cast:fmt={fmt},shape=2x32,data=normal,strides=dense"
    expected = mxcheck.reference(case)["expected"]
    data, scale = (
        torch.from_numpy(expected[name]) if framework == "torch" else expected[name]
        for name in ("data", "scale")
    )

    def outcome_with(name):
        outputs = data.view(getattr(types, name, bool)), scale
        return mxcheck.check(lambda x: outputs, case, framework=framework, report=tmp_path)

    assert outcome_with({"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}[fmt])
    for name in f"float8_{fmt}fnuz", "bool":
        assert f"{name}, not {fmt}" in outcome_with(name).summary


def test_reference_takes_tensors():
    x = torch.randn(64, 3, requires_grad=True).bfloat16().t()
    bits = x.detach().view(torch.int16).numpy().view(np.uint16)
    given, wanted = mxcheck.reference("cast", x=x), mxcheck.reference("cast:in=bf16", x=bits)
    assert np.array_equal(given["input"]["x"], bits)
    assert np.array_equal(given["expected"]["data"], wanted["expected"]["data"])

    ones = torch.ones(2, 32)
    a, b = ones.to(torch.float8_e4m3fn), (3 * ones).to(torch.float8_e5m2)
    scale = (2 * ones[:, :1]).to(torch.float8_e8m0fnu)
    product = mxcheck.reference("gemm:scale=mx,out=f32", a=a, b=b, a_scale=scale, b_scale=scale)
    assert product["expected"]["d"].tolist() == [[32 * 3 * 4] * 2] * 2


def test_torchaos_faults_are_named_and_shrunk_to_one_block(tmp_path, adapters):
    case = "cast:in=f32,rule=rceil"
    result = mxcheck.check(adapters.to_mx, case, framework="torch", report=tmp_path)
    for fault in ("multiplier wrong at scale byte 0", "scale one too low just above a boundary"):
        (small,) = (path for cause, path in result.causes.items() if fault in cause)
        (tensors,) = mxcheck.open_golden(small).values()
        assert tensors["input"]["x"].shape == (1, 32)
        options = {"framework": "torch", "golden": small, "report": tmp_path / "again"}
        assert mxcheck.check(adapters.to_mx, case, **options).outcome == "FAIL"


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
    level = "L1" if NIGHTLY else "L0"
    assert mxcheck.check(kernel, f"{case},data=normal", level, framework="torch", report=tmp_path)


@needs_gpu
@pytest.mark.parametrize(("removed", "passes"), [("", True), (", mask=has_scale", False)])
def test_the_triton_example(tmp_path, removed, passes):
    source = tmp_path / "example.py"
    source.write_text((ROOT / "examples/triton_column_cast.py").read_text().replace(removed, ""))
    example = runpy.run_path(str(source))
    options = {"framework": "torch", "device": "cuda", "report": tmp_path, "fail_fast": True}
    result = mxcheck.check(example["column_cast"], example["CONTRACT"], **options)
    assert result.outcome == ("PASS" if passes else "FAIL")
    stray_write = "wrote (past the end|before the start|into the padding) of scale"
    assert passes or re.search(stray_write, result.summary), result.summary


def test_each_cuda_call_fits_its_declaration(monkeypatch):
    """Meta tensors stand for a GPU's, and each function is a recorder of the header's type."""
    from mxcheck import _bindings
    from mxcheck.torch import _launch as launch
    from mxcheck.torch import _native as native
    from mxcheck.torch._formats import LAYOUTS

    stream, handle, calls = 0x7F0012345678, 0x7F0087654321, {}

    class Recorders:
        def __getattr__(self, name):
            name = name.replace("_meta_", "_cuda_")
            result, *parameters = _bindings.FUNCTIONS[name]

            def record(*arguments):
                calls[name] = arguments
                return None if name.endswith("_problem") else 0

            def call(*arguments):
                assert len(arguments) == len(parameters), name
                return ctypes.CFUNCTYPE(result, *parameters)(record)(*arguments)

            return call

    monkeypatch.setattr(native, "library", Recorders())
    monkeypatch.setattr(native, "_cublaslt", lambda device: ctypes.c_void_p(handle))
    monkeypatch.setattr(launch, "library", Recorders())
    monkeypatch.setattr(launch, "current_stream", lambda index: stream)
    x = torch.empty(2, 32, device="meta")
    tensors = (x,) * 10
    product = native.product(tensors[:6], 32, "e4m3", "e4m3", "mx")
    for described in (
        native.cast(tensors[:5], "e4m3", "rceil", True, False),
        native.amax(tensors[:2]),
        native.nvfp4_cast(tensors[:4]),
        native.nvfp4_alpha(tensors[:3]),
        native.swizzle(tensors[:2], LAYOUTS["blocked"]),
        native.gemm(x.device, product),
        native.cublaslt_gemm(x.device, product)[0],
        native.proj_rope(tensors, False),
    ):
        described(*tensors)
    products = ["cuda_gemm", "cublaslt_gemm", "cuda_proj_rope"]
    casts = ["cuda_cast", "cuda_amax", "cuda_nvfp4_cast", "cuda_nvfp4_alpha", "cuda_swizzle"]
    for name in [*casts, *products]:
        assert calls[f"mxc_{name}"][-1] == stream
    assert [calls[f"mxc_{name}"][0] for name in products] == [handle] * 3
