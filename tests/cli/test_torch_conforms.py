"""assert_conforms, and the faults of fused kernels."""

import json
import math
import re
import sys

import pytest
from support import NIGHTLY, ROOT

torch = pytest.importorskip("torch")
import mxcheck  # noqa: E402
import torch.nn.functional as F  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:std")

LEVEL = "L1" if NIGHTLY else "L0"
SMALL = "M<=40, N<=600"
FP8 = torch.float8_e4m3fn


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def integers(least, end, *shape, dtype=torch.int64):
    return torch.randint(least, end, shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def rms_norm(x, w, eps=1e-6):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps) * w.float()).to(x.dtype)


def llama_norm(x, w):
    h = x.float()
    return w * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def add_norm(x, residual, w):
    residual.add_(x)
    x.copy_(rms_norm(residual, w))


def silu_mul(x):
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


def group_fp8(x):
    groups = x.float().view(x.shape[0], x.shape[1] // 128, 128)
    scale = groups.abs().amax(-1, keepdim=True).clamp(min=1e-4) / 448
    return (groups / scale).to(FP8).view_as(x), scale.squeeze(-1)


def mxfp8(x):
    blocks = x.float().unflatten(1, (x.shape[1] // 32, 32))
    exponent = (blocks.abs().amax(-1, keepdim=True).view(torch.int32) >> 23 & 255) - 8
    exponent = exponent.clamp(1, 254)
    data = (blocks / (exponent << 23).view(torch.float32)).clamp(-448, 448).to(FP8)
    return data.flatten(1), exponent.to(torch.uint8).view(torch.float8_e8m0fnu)


def int8_rows(x):
    scale = x.float().abs().max(-1, keepdim=True).values.clamp_min(1e-8) / 127
    return (x / scale).round().clamp(-128, 127).to(torch.int8), scale


def int4_product(a, packed, scale):
    weights = torch.stack([packed & 15, packed >> 4], -1).flatten(1).to(torch.int8) - 8
    return a @ (weights.to(a.dtype) * scale.repeat_interleave(32, 1)).T


def rope(q, table, positions):
    (a, b), (cos, sin) = q.chunk(2, -1), table[positions, None].chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def complex_rope(q, turns, angles):
    pairs = torch.view_as_complex(q.float().unflatten(-1, (q.shape[-1] // 2, 2)))
    turned = pairs * turns[:, None] * torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(turned).flatten(-2).to(q.dtype)


def masked_softmax(x, lengths):
    is_past = torch.arange(x.shape[1]) >= lengths[:, None]
    return x.masked_fill(is_past, -torch.inf).softmax(-1)


def swap_pairs(x):
    y = torch.empty_like(x)
    y[:, 0::2], y[:, 1::2] = x[:, 1::2], -x[:, 0::2]
    y[:, -1] = 3
    return y


def nearest_fp4(x):
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    by_distance = (x.float().abs()[..., None] - values).abs().argmin(-1)
    by_limits = torch.bucketize(x.float().abs(), (values[1:] + values[:-1]) / 2)
    return values[by_distance].copysign(x), (by_limits + 8 * x.signbit()).to(torch.uint8)


def exponents(x):
    amax = x.float().abs().amax(-1, keepdim=True)
    amax[amax == 0] = 1
    exponent = torch.frexp(amax).exponent
    return torch.ldexp(x.float(), -exponent), exponent


def packed_int4(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp_min(1e-8) / 7
    codes = (x / scale).round().int() + 8
    return scale, (codes[:, ::2] | codes[:, 1::2] << 4).to(torch.uint8)


def scaled_product(a, b, scale):
    return torch._scaled_mm(a, b, scale, scale, out_dtype=torch.bfloat16)


X, W = normal(8, 256), normal(256)
REFERENCES = {
    "bf16 norm": (lambda x, w: x * torch.rsqrt((x * x).mean(-1, True) + 1e-5) * (1 + w), X, W),
    "batched norm": (llama_norm, normal(2, 5, 256), W),
    "module": (torch.nn.LayerNorm(64, dtype=torch.bfloat16), normal(8, 64)),
    "group norm": (lambda x, w: F.group_norm(x, 4, w), normal(2, 16, 5, 6), normal(16)),
    "in place": (add_norm, X, normal(8, 256) * 2, W),
    "softmaxes": (lambda x: (x.softmax(0), x.log_softmax(-1), x.float().logsumexp(1)), X),
    "statistics": (lambda x: (x.float().std(0), F.normalize(x), x.amin(), (x > 1).any(1)), X),
    "activations": (lambda x: (F.gelu(x), F.mish(x), F.elu(x), F.hardswish(x)), X),
    "gate": (silu_mul, X),
    "numbers": (lambda x, cap: torch.tanh(x * x.shape[1] ** -0.5 / cap) * cap, X, 30.0),
    "FP8 groups": (group_fp8, X),
    "bit views": (mxfp8, X),
    "FP4 codes": (nearest_fp4, X),
    "exponents": (exponents, X),
    "packed int4": (packed_int4, X),
    "places": (lambda x: (*(x.float() / 3).max(-1), x.argmin(0).int()), X),
    "one hot": (lambda x, t: x - F.one_hot(t, x.shape[1]), X, integers(0, 256, 8)),
    "FP8 product": (scaled_product, X.to(FP8), normal(16, 256).to(FP8).T, torch.tensor(0.5)),
    "int8 cast": (int8_rows, X),
    "linear": (lambda x, w, b: F.linear(x, w, b).relu(), X, normal(24, 256), normal(24)),
    "strided": (torch.matmul, normal(8, 100)[:, :64], normal(24, 64).T),
    "einsum": (lambda a, b: torch.einsum("bik,bjk->bij", a, b), normal(3, 8, 64), normal(3, 9, 64)),
    "int8 product": (
        torch._int_mm,
        integers(-128, 128, 32, 64, dtype=torch.int8),
        integers(-128, 128, 64, 24, dtype=torch.int8),
    ),
    "int4 product": (int4_product, X, integers(0, 256, 16, 128, dtype=torch.uint8), normal(16, 8)),
    "indices": (rope, normal(6, 4, 64), normal(50, 64), integers(0, 50, 6)),
    "complex": (
        complex_rope,
        normal(6, 4, 64),
        torch.view_as_complex(normal(6, 32, 2, dtype=torch.float32)),
        normal(32, dtype=torch.float32),
    ),
    "lengths": (masked_softmax, X, integers(1, 256, 8)),
    "loss": (lambda x, t: F.cross_entropy(x.float(), t, reduction="none"), X, integers(0, 256, 8)),
    "assignments": (swap_pairs, X),
    "moves": (lambda x: F.pad(x, (1, 2)).flip(0).roll(1, 1).repeat(1, 2).tril(), X),
}


def spoiled(reference):
    """With one result too large, in its last output or in the first argument that it changes."""

    def kernel(*arguments):
        results = reference(*arguments)
        last = (
            arguments[0]
            if results is None
            else results[-1]
            if isinstance(results, tuple)
            else results
        )
        values = last.view(torch.uint8) if last.itemsize == 1 else last
        values[(0,) * values.ndim] += 3
        return results

    return kernel


@pytest.mark.parametrize("name", REFERENCES)
def test_pytorch_passes_its_own_function_and_one_wrong_result_fails(name):
    reference, *examples = REFERENCES[name]
    assert mxcheck.assert_conforms(reference, reference, *examples, level=LEVEL).passed
    with pytest.raises(AssertionError, match=" 1 of .* wrong"):
        mxcheck.assert_conforms(spoiled(reference), reference, *examples)


@pytest.mark.skipif(not torch.version.cuda, reason="this PyTorch has no CUDA operators")
def test_the_operators_that_a_gpu_dispatches_to_are_expressed():
    def reference(x, w):
        y = F.layer_norm(F.rms_norm(x, x.shape[-1:], w), x.shape[-1:], w, w)
        y = F.scaled_dot_product_attention(*[y[None, None]] * 3, is_causal=True)[0, 0]
        return F.linear(F.silu(y), F.gelu(x)).softmax(-1, dtype=torch.float32)

    with torch._subclasses.FakeTensorMode():
        examples = [torch.empty(x.shape, dtype=x.dtype, device="cuda") for x in (X, W)]
    assert mxcheck.define(text=mxcheck.trace(reference, *examples)) == "traced_reference"


def test_a_fused_kernel_may_be_more_precise_unless_roundings_are_required():
    summary = mxcheck.assert_conforms(rms_norm, llama_norm, X, W).summary
    assert "x: {type: bf16, shape: [M, N]}" in summary
    assert "domain=ordinary" in summary
    with pytest.raises(AssertionError, match="it skips the rounding"):
        mxcheck.assert_conforms(rms_norm, llama_norm, X, W, roundings="required")


def coarse_tanh(x):
    return torch.tanh(x) * (1 + 2.0**-12)


@pytest.mark.parametrize(
    ("kernel", "reference", "examples", "cause"),
    [
        (llama_norm, rms_norm, (X, W), r"it rounds `x \* rsqrt.*` to bf16"),
        (lambda x, w: rms_norm(x, w, 1e-5), rms_norm, (X, W), "it has 1e-05 for 1e-06"),
        (lambda x: F.gelu(x, approximate="tanh"), F.gelu, (X,), "it has gelu_tanh for gelu"),
        (lambda x: x * 3, lambda x: (x * 3).half().float(), (X.float() / 7,), "skips the rounding"),
        (coarse_tanh, torch.tanh, (X.float(),), "it would pass with math=fast"),
        (
            lambda x, w: rms_norm(x, w).float(),
            rms_norm,
            (X, W),
            "the reference's is torch.bfloat16",
        ),
        (lambda x: x.mul_(2), lambda x: x * 2, (X,), "input"),
    ],
)
def test_a_failure_says_which_change_explains_it(kernel, reference, examples, cause):
    with pytest.raises(AssertionError, match=cause) as failure:
        mxcheck.assert_conforms(kernel, reference, *examples, sizes=SMALL)
    assert "reference also fails" not in str(failure.value)


def test_n_minus_1_shows_at_a_large_width_that_is_fixed():
    def kernel(x, w):
        h = x.float()
        return (h * torch.rsqrt(h.pow(2).sum(-1, keepdim=True) / 7167 + 1e-6) * w).to(x.dtype)

    with pytest.raises(AssertionError, match="FAIL on the CPU"):
        mxcheck.assert_conforms(kernel, rms_norm, normal(8, 7168), normal(7168), sizes="fixed")


def test_a_maximum_of_an_output_sees_its_rounding():
    def with_amax(x, is_early=False):
        y = x.float() / 3
        return y.bfloat16(), (y if is_early else y.bfloat16()).abs().amax().float()

    with pytest.raises(AssertionError, match="it skips the rounding"):
        mxcheck.assert_conforms(lambda x: with_amax(x, True), with_amax, X)


def test_integers_take_all_values_of_the_bits_that_the_example_uses():
    zeros = integers(1, 13, 256, dtype=torch.int32)
    with pytest.raises(AssertionError, match="value lost"):
        mxcheck.assert_conforms(lambda x, z: x * ((z - 1) % 16 + 1), torch.mul, X, zeros)


def test_a_fault_off_the_examples_sizes_is_found_and_replays():
    def drops_tail(x):
        return F.silu(x) * (torch.arange(x.shape[1]) < x.shape[1] // 8 * 8)

    with pytest.raises(AssertionError) as failure:
        mxcheck.assert_conforms(drops_tail, F.silu, X, sizes=SMALL)
    for line in re.findall(r"assert_conforms\(\.\.\., (.*)\)", str(failure.value))[:2]:
        options = eval(f"dict({line})")
        assert mxcheck.assert_conforms(F.silu, F.silu, X, **options)
        with pytest.raises(AssertionError):
            mxcheck.assert_conforms(drops_tail, F.silu, X, **options)
    assert mxcheck.assert_conforms(drops_tail, F.silu, X, sizes="fixed")
    assert mxcheck.assert_conforms(drops_tail, F.silu, X, sizes=f"N%8, {SMALL}")


def test_a_kernel_may_refuse_a_shape_but_not_its_data_or_the_example():
    def needs_multiples(x):
        torch._check(x.shape[1] % 64 == 0)
        return x.relu()

    def minds_its_data(x):
        assert x.numel() == 0 or x.abs().max() < 1000
        return x.relu()

    def fails_with(message):
        def kernel(x):
            torch._check(x.shape[1] % 64 == 0, lambda: f"CUDA error: {message}")
            return x.relu()

        return kernel

    assert mxcheck.assert_conforms(fails_with("CUBLAS_STATUS_NOT_SUPPORTED"), F.relu, X, level="L0")
    with pytest.raises(AssertionError, match="illegal memory access"):
        mxcheck.assert_conforms(fails_with("an illegal memory access"), F.relu, X, level="L0")
    result = mxcheck.assert_conforms(needs_multiples, F.relu, X, sizes=SMALL)
    assert sum(case["verdict"] == "pass" for case in result.cases) > 50
    for kernel, example in (minds_its_data, X), (needs_multiples, normal(8, 100)):
        with pytest.raises(AssertionError, match="the kernel failed"):
            mxcheck.assert_conforms(kernel, F.relu, example, sizes=SMALL)


def test_a_failure_says_when_pytorch_itself_is_outside_the_enclosure():
    def reference(x):
        return x * (2 if torch.compiler.is_exporting() else 3)

    with pytest.raises(AssertionError, match="own run of the reference also fails"):
        mxcheck.assert_conforms(reference, reference, X)


def test_a_branch_on_a_size_limits_the_sweep():
    def branches(x):
        return x[:, :64] * 2 if x.shape[0] > 4 else x

    assert "sizes: M>=5, N>=64" in mxcheck.trace(branches, X)
    assert mxcheck.assert_conforms(branches, branches, X, sizes=SMALL)


def test_a_size_that_only_tracing_fixes_is_still_varied():
    def reference(x):
        return x / math.sqrt(int(x.shape[1]))

    assert "shape: [M, 256]" in mxcheck.trace(reference, X)
    assert mxcheck.assert_conforms(reference, reference, X, level="L0")
    assert mxcheck.assert_conforms(lambda x: x / 16, reference, X, sizes="fixed")
    with pytest.raises(AssertionError, match="value lost"):
        mxcheck.assert_conforms(lambda x: x / 16, reference, X, level="L0")


def test_a_stated_range_and_domain_reach_the_data():
    def kernel(x, scale):
        return x.nan_to_num() * scale.abs()

    def reference(x, scale):
        return x * scale

    examples = X, torch.tensor([0.5]).bfloat16()
    options = {"sizes": SMALL, "ranges": {"scale": (0.1, 1)}}
    assert mxcheck.assert_conforms(kernel, reference, *examples, **options)
    for other in {"ranges": None}, {"domain": "full"}:
        with pytest.raises(AssertionError):
            mxcheck.assert_conforms(kernel, reference, *examples, **options | other)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (lambda x: x.cumsum(-1), "aten.cumsum"),
        (lambda x: x.topk(2).values, "aten.topk"),
        (lambda x: x + torch.rand_like(x), "rand"),
        (lambda x: F.scaled_dot_product_attention(x, x, x, dropout_p=0.1), "dropout"),
        (lambda x: x.double(), "float64"),
        (lambda x: x * x.max().item(), "depends on a tensor's values|cannot express"),
        (lambda x: x if x.sum() > 0 else -x, "PyTorch cannot export"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(reference, cause):
    with pytest.raises(mxcheck.UsageError, match=cause):
        mxcheck.assert_conforms(reference, reference, X)


def test_a_benchmarks_definition_stands_for_the_function(tmp_path):
    definition = {
        "name": "scaled_h256",
        "axes": {"rows": {"type": "var"}, "hidden": {"type": "const", "value": 256}},
        "inputs": {
            "x": {"shape": ["rows", "hidden"], "dtype": "bfloat16"},
            "gain": {"shape": None, "dtype": "float32"},
        },
        "outputs": {"y": {"shape": ["rows", "hidden"], "dtype": "bfloat16"}},
        "reference": "import torch\n\n@torch.no_grad()\ndef run(x, gain):\n    return x * gain\n",
    }
    path = tmp_path / "definition.json"
    path.write_text(json.dumps(definition), encoding="utf-8-sig")
    assert "shape: [M, 256]" in mxcheck.assert_conforms(torch.mul, path, X, 0.3, level="L0").summary
    with pytest.raises(AssertionError):
        mxcheck.assert_conforms(torch.add, definition, X, 0.3)
    with pytest.raises(mxcheck.UsageError, match="hidden is 256, not 64"):
        mxcheck.assert_conforms(torch.mul, path, normal(8, 64), 0.3)


def test_l1_fails_each_fused_fault_and_the_table_is_current():
    sys.path.insert(0, str(ROOT / "tests/detection"))
    import fused_faults

    rows = list(fused_faults.rows())
    assert all("| L1 |" in row for row in rows), rows
    assert "\n".join(rows) in (ROOT / "docs/detection.md").read_text()
