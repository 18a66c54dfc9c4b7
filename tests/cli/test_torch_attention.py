"""Attention through assert_conforms, and PyTorch's back ends on a CPU."""

import functools
import os
import subprocess
import sys

import pytest
from support import NIGHTLY, ROOT

torch = pytest.importorskip("torch")
import mxcheck  # noqa: E402
import torch.nn.functional as F  # noqa: E402

sys.path.insert(0, str(ROOT / "examples"))
import attention_torch  # noqa: E402

LEVEL = "L1" if NIGHTLY else "L0"
SMALL = "M<=40, N<=300, K<=64"
RANDOM = torch.Generator().manual_seed(0)
Q, K, V = (torch.randn(2, 2, n, 32, generator=RANDOM).bfloat16() for n in (9, 40, 40))


def fused(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def plain(q, k, v, fault=None):
    """With its weights rounded to the input's type."""
    scale = q.shape[-1] ** -0.5 * (1.01 if fault == "scale" else 1)
    logits = q.float() @ k.float().transpose(-1, -2) * scale
    logits = logits.bfloat16().float() if fault == "bf16 logits" else logits
    keys = torch.arange(k.shape[-2])
    is_seen = keys <= torch.arange(q.shape[-2])[:, None] + (fault == "leak")
    is_seen = is_seen & (keys != 31) if fault == "dropped key" else is_seen
    weights = logits.masked_fill(~is_seen, -torch.inf).softmax(-1).to(v.dtype)
    return (weights.float() @ v.float() * (1.01 if fault == "gain" else 1)).to(v.dtype)


@pytest.mark.parametrize(("kernel", "reference"), [(fused, plain), (plain, fused)])
def test_either_form_passes_against_the_other(kernel, reference):
    text = mxcheck.trace(reference, Q, K, V)
    assert "attend(" in text
    assert text.count(", N, K]") == 2
    assert mxcheck.assert_conforms(kernel, reference, Q, K, V, sizes=None if NIGHTLY else SMALL)


@pytest.mark.parametrize("fault", ["leak", "dropped key", "scale", "gain", "bf16 logits"])
def test_a_fault_fails(fault):
    with pytest.raises(AssertionError, match="FAIL on the CPU") as failure:
        mxcheck.assert_conforms(functools.partial(plain, fault=fault), fused, Q, K, V, sizes=SMALL)
    assert "reference also fails" not in str(failure.value)


def test_grouped_heads_and_a_given_mask():
    def reference(q, k, v, mask):
        return F.scaled_dot_product_attention(q, k, v, mask, scale=0.2, enable_gqa=True)

    def interleaves(q, k, v, mask):
        k, v = (x.repeat(1, 2, 1, 1) for x in (k, v))
        return F.scaled_dot_product_attention(q, k, v, mask, scale=0.2)

    examples = torch.cat([Q, -Q], 1), K, V, torch.rand(9, 40, generator=RANDOM) > 0.3
    assert mxcheck.assert_conforms(reference, reference, *examples, level=LEVEL)
    with pytest.raises(AssertionError, match="value lost"):
        mxcheck.assert_conforms(interleaves, reference, *examples)


def test_lengths_that_are_equal_in_the_examples_stay_so():
    assert mxcheck.trace(fused, K, K, V).count(", M, K]") == 3


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("back_end", ["flash", "math", "flex"])
def test_pytorchs_back_ends_pass(back_end):
    for contract in attention_torch.CONTRACTS if NIGHTLY else attention_torch.CONTRACTS[1:2]:
        result = attention_torch.check(back_end, contract, "cpu", LEVEL)
        assert result.passed, result


def test_the_triton_example_passes_in_tritons_interpreter():
    pytest.importorskip("triton")
    script = (
        "import mxcheck, triton_attention as t\n"
        "for keys in 'shape=19x70x24,sequences=3,kv_heads=2', 'shape=2x150x16,page=3,sharing=2':\n"
        "    result = mxcheck.check(t.attention, f'{t.CONTRACT},{keys}', framework='torch')\n"
        "    assert result.passed, result\n"
    )
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT / "examples", env=environment, check=True
    )


def test_a_key_is_named_where_a_narrow_accumulator_would_also_pass():
    def reference(q, k, v):
        return F.scaled_dot_product_attention(q, k, v)

    def drops_the_last(q, k, v):
        return reference(q, k[:, :, :-1], v[:, :, :-1])

    random = torch.Generator().manual_seed(0)
    examples = [torch.randn(1, 2, rows, 64, generator=random).bfloat16() for rows in (40, 300, 300)]
    with pytest.raises(AssertionError, match="key 299 is dropped"):
        mxcheck.assert_conforms(drops_the_last, reference, *examples)
