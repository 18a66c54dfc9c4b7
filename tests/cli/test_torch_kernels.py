"""PyTorch's own kernels pass against plain fp32 references, on a GPU if there is one."""

import pytest
from support import NIGHTLY

torch = pytest.importorskip("torch")
import mxcheck  # noqa: E402
import torch.nn.functional as F  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
pytestmark = pytest.mark.skipif(DEVICE == "cpu" and not NIGHTLY, reason="minutes of compiling")


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(DEVICE, torch.bfloat16)


def integers(least, end, *shape, dtype):
    random = torch.Generator().manual_seed(0)
    return torch.randint(least, end, shape, dtype=dtype, generator=random).to(DEVICE)


def normalized(h, eps):
    return h * torch.rsqrt((h * h).mean(-1, keepdim=True) + eps)


# Each is PyTorch's function, its meaning on fp32 tensors, and how many vectors it takes.
FUNCTIONS = {
    "RMSNorm": (
        lambda x, w: F.rms_norm(x, x.shape[-1:], w, 1e-6),
        lambda x, w: normalized(x, 1e-6) * w,
        1,
    ),
    "LayerNorm": (
        lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b),
        lambda x, w, b: normalized(x - x.mean(-1, keepdim=True), 1e-5) * w + b,
        2,
    ),
    "softmax": (lambda x: x.softmax(-1), lambda x: x.softmax(-1), 0),
    "SiLU": (F.silu, lambda x: x * x.sigmoid(), 0),
    "GELU": (F.gelu, lambda x: 0.5 * x * (1 + torch.erf(x * 0.5**0.5)), 0),
}


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_passes(name, is_compiled):
    function, meaning, vectors = FUNCTIONS[name]

    def reference(*tensors):
        return meaning(*(x.float() for x in tensors)).bfloat16()

    torch.compiler.reset()
    kernel = torch.compile(function, dynamic=True) if is_compiled else function
    mxcheck.assert_conforms(kernel, reference, normal(8, 256), *[normal(256)] * vectors)


def test_the_int8_product_passes():
    a, b = (integers(-128, 128, rows, 64, dtype=torch.int8) for rows in (32, 24))
    mxcheck.assert_conforms(torch._int_mm, lambda a, b: (a.double() @ b.double()).int(), a, b.T)


def test_the_int4_product_passes():
    def kernel(a, codes, scale, offset):
        terms = torch.stack([scale.T, offset.T], -1).contiguous()
        if DEVICE == "cpu":
            packed = torch._convert_weight_to_int4pack_for_cpu(codes.int(), 1)
            return torch._weight_int4pack_mm_for_cpu(a, packed, 32, terms)
        packed = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], 2)
        return torch._weight_int4pack_mm(a, packed, 32, terms)

    def reference(a, codes, scale, offset):
        scale, offset = (x.repeat_interleave(32, 1) for x in (scale, offset))
        return a @ ((codes.to(a.dtype) - 8) * scale + offset).T

    examples = normal(8, 256), integers(0, 16, 64, 256, dtype=torch.uint8), *[normal(64, 8)] * 2
    mxcheck.assert_conforms(kernel, reference, *examples, sizes="M>=1, N%16")
