"""Products of random shapes, and what a check leaves behind. These need PyTorch and a GPU."""

import itertools
import math
import os
import random

import mxcheck
import pytest
from support import mxcheck as command

torch = pytest.importorskip("torch")
mx = pytest.importorskip("mxcheck.torch")
native = pytest.importorskip("mxcheck.torch._native")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

on_hopper = pytest.mark.skipif(
    not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0),
    reason="not Hopper",
)

SHAPES = int(os.environ.get("MXCHECK_SHAPES", "4000"))
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32
E4M3, E8M0 = torch.float8_e4m3fn, torch.float8_e8m0fnu
NAMES = {BF16: "bf16", F16: "f16", E4M3: "e4m3"}


def random_shapes(step):
    """Log-uniform, with N and K in steps, since the fast paths need aligned rows."""
    draws = random.Random(0)
    while True:
        m, n, k = (round(math.exp(draws.uniform(0, math.log(top)))) for top in (4096, 8192, 65536))
        n, k = n + -n % step, k + -k % step
        if m * n * k <= 1 << 33:
            yield m, n, k


def random_products(dtype, step):
    """(a, b, exact): factors of -1, 0 and 1, which any fp32 sum adds up exactly."""
    torch.manual_seed(0)
    values = torch.empty((1 << 29) + 4096, device="cuda").random_(-1, 2)
    codes = values.to(dtype)
    for m, n, k in itertools.islice(random_shapes(step), SHAPES):
        a, b = slice(m * k), slice(4096, 4096 + n * k)
        exact = values[a].view(m, k) @ values[b].view(n, k).t()
        yield codes[a].view(m, k), codes[b].view(n, k), exact


def unit_scales(x):
    shape = (x.shape[0], -(-x.shape[1] // 32))
    return torch.full(shape, 127, dtype=torch.uint8, device=x.device).view(E8M0)


def run_cublaslt(a, b, out_dtype, rank):
    """mxc_cublaslt_gemm's result, and the known fault of that algorithm."""
    out = torch.empty(len(a), len(b), dtype=out_dtype, device=a.device)
    tensors = a, b, None, None, None, out
    call = native.product(tensors, a.shape[1], NAMES[a.dtype], NAMES[b.dtype], "mx")
    launch, choice = native.cublaslt_gemm(a.device, call, rank)
    if not launch:
        raise RuntimeError(choice.refusal.decode())
    launch(*tensors)
    return out, choice.known_fault


def vendor(a, b, out_dtype):
    if a.dtype == E4M3 and torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("no FP8 tensor cores")
    out, fault = run_cublaslt(a, b, out_dtype, rank=0)
    assert fault is None
    return out


def unscaled(a, b, out_dtype):
    return mx.gemm(a, b, None, None, out_dtype=out_dtype)


def mxfp8(a, b, out_dtype):
    return mx.gemm(a, b, unit_scales(a), unit_scales(b), out_dtype=out_dtype)


def emulated(a, b, out_dtype):
    return mx.gemm(a, b, None, None, out_dtype=out_dtype, kernel="torch")


PRODUCTS = {
    "bf16 cublaslt": (vendor, BF16, 8),
    "f16 cublaslt": (vendor, F16, 8),
    "fp8 cublaslt": (vendor, E4M3, 16),
    "bf16 op": (unscaled, BF16, 8),
    "mxfp8 op": (mxfp8, E4M3, 8),
    "bf16 emulated": (emulated, BF16, 8),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_random_shapes(name):
    product, dtype, step = PRODUCTS[name]
    wrong = []
    results = itertools.cycle([F32, BF16 if dtype != F16 else F16])
    for (a, b, exact), out_dtype in zip(random_products(dtype, step), results, strict=False):
        if not torch.equal(product(a, b, out_dtype), exact.to(out_dtype)):
            wrong.append((*exact.shape, a.shape[1], out_dtype))
    assert not wrong


def test_the_heuristics_first_choice_is_wrong_only_with_a_known_fault():
    """This also shows that the random shapes can find such a fault."""
    faults = []
    for a, b, exact in random_products(BF16, 8):
        out, fault = run_cublaslt(a, b, F32, rank=1)
        if not torch.equal(out, exact):
            faults.append(fault)
    assert all(faults)
    if torch.cuda.get_device_capability() == (9, 0):
        assert faults or native.library.cublasLtGetVersion() >= 130800


@pytest.mark.parametrize("name", ["bf16 cublaslt", "bf16 op", "mxfp8 op", "bf16 emulated"])
@pytest.mark.parametrize(("m", "n", "k"), [(32, 256, 11528), (30, 8, 49952)])
def test_products_of_ones(name, m, n, k):
    product, dtype, _ = PRODUCTS[name]
    a, b = (torch.ones(rows, k, device="cuda").to(dtype) for rows in (m, n))
    assert product(a, b, F32).unique().tolist() == [k]


@pytest.mark.parametrize("keys", ["a=bf16", "scale=mx"])
@pytest.mark.parametrize("shape", ["32x256x11528", "30x8x49952"])
def test_products_of_ones_in_the_command(keys, shape):
    for data in "ones", "normal":
        command("run", "--case", f"gemm:{keys},data={data},shape={shape}")


def scaled_mm(a, b, a_scale, b_scale):
    if a_scale.numel() > 1:
        a_scale, b_scale = a_scale.T.contiguous().T, b_scale.T
    return torch._scaled_mm(a, b.T, a_scale, b_scale, out_dtype=BF16)


def check_scaled_mm(keys, sizes):
    contract = f"gemm:a=e4m3,out=bf16,strides=dense,{keys}"
    return mxcheck.check(scaled_mm, contract, framework="torch", device="cuda", sizes=sizes)


@on_hopper
def test_scaled_mm_passes_only_under_its_own_accumulator():
    result = check_scaled_mm("scale=scalar,accum=bits13", "N%16, K%16, K>=16")
    assert result.passed, result
    assert "accum=bits13" in check_scaled_mm("scale=scalar", "N%16, K%16, K>=16").summary


@on_hopper
@pytest.mark.skipif(not torch.__version__.startswith("2.11"), reason="a fault of PyTorch 2.11")
def test_scaled_mm_is_found_to_misread_block_scales():
    result = check_scaled_mm(
        "scale=block128,accum=bits13", "M%4, N%128, K%128, M>=4, N>=128, K>=128"
    )
    assert "the scales of b are misread" in result.summary.splitlines()[0], result
    # The fault, shown by PyTorch alone: the second block of rows has scales 4, 5 and 6.
    a, b = (torch.ones(rows, 384, device="cuda").to(E4M3) for rows in (16, 256))
    b_scale = torch.arange(1.0, 7.0, device="cuda").view(2, 3)
    assert scaled_mm(a, b, torch.ones(16, 3, device="cuda"), b_scale)[0, 128] != 128 * 15


def resident_bytes():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_checks_leak_nothing_and_leave_the_current_device(tmp_path):
    last = torch.cuda.device_count() - 1
    seen = set()

    def product(a, b):
        seen.add(a.device.index)
        return a.float() @ b.float().t()

    def check(times):
        """Returns the bytes in use on the GPU, and on the host."""
        case = "gemm:a=bf16,data=exact,strides=dense,shape=256x256x256"
        for _ in range(times):
            assert mxcheck.check(product, case, framework="torch", device="cuda", report=tmp_path)
            assert torch.cuda.current_device() == last
        free, total = torch.cuda.mem_get_info()
        return total - free, resident_bytes()

    with torch.cuda.device(last):
        gpu_before, host_before = check(3)
        gpu_after, host_after = check(100)
    assert seen == {last}
    assert gpu_after <= gpu_before
    assert host_after - host_before < 32 << 20
