"""Liger's Triton kernels pass against plain references. These need a GPU and liger-kernel."""

import pytest

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    pytest.skip("no GPU", allow_module_level=True)
liger = pytest.importorskip("liger_kernel.transformers.functional")
import mxcheck  # noqa: E402
import torch.nn.functional as F  # noqa: E402

MATRIX, VECTOR = (8, 256), (256,)


def rms_norm(x, w):
    h = x.float()
    return w * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def add_rms_norm(x, residual, w):
    return rms_norm(x + residual, w), x + residual


def layer_norm(x, w, b):
    return F.layer_norm(x.float(), x.shape[-1:], w.float(), b.float(), 1e-5).to(x.dtype)


# Each is Liger's kernel, its reference, and the shapes of its examples.
KERNELS = {
    "RMSNorm": (lambda x, w: liger.liger_rms_norm(x, w, 1e-6), rms_norm, [MATRIX, VECTOR]),
    "add and RMSNorm": (
        lambda x, residual, w: liger.liger_fused_add_rms_norm(x, residual, w, 1e-6),
        add_rms_norm,
        [MATRIX, MATRIX, VECTOR],
    ),
    "LayerNorm": (
        lambda x, w, b: liger.liger_layer_norm(x, w, b, 1e-5),
        layer_norm,
        [MATRIX, VECTOR, VECTOR],
    ),
    "SwiGLU": (liger.liger_swiglu, lambda a, b: F.silu(a) * b, [MATRIX, MATRIX]),
    "GeGLU": (liger.liger_geglu, lambda a, b: F.gelu(a, approximate="tanh") * b, [MATRIX, MATRIX]),
    "softmax": (liger.liger_softmax, lambda x: x.softmax(-1), [MATRIX]),
    "squared ReLU": (liger.liger_relu_squared, lambda x: x.relu().square(), [MATRIX]),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_passes(name):
    kernel, reference, shapes = KERNELS[name]
    torch.manual_seed(0)
    examples = [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for shape in shapes]
    mxcheck.assert_conforms(kernel, reference, *examples)
