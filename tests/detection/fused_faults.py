"""Faults that shipped in norms, activations and integer products. Prints their detection table."""

import functools

import mxcheck
import torch
import torch.nn.functional as F

FP8 = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}


def cast_by_reference(case, **inputs):
    expected = mxcheck.reference(case, **inputs)["expected"]
    return [torch.from_numpy(expected[name]) for name in ("data", "scale")]


def cast(v, tensors, case, fault):
    """The cast that the keys ask for."""
    scaling = case.keys.get("out_scale")
    if scaling is None:
        return [v.to(torch.bfloat16)]
    if scaling == "nvfp4":
        return cast_by_reference("nvfp4_cast:in=f32,levels=1", x=v)
    dtype = FP8[case["out"]]
    limit = 448 if fault == "clamp at 448" else torch.finfo(dtype).max
    if scaling == "none":
        return [(v / tensors["scale"]).clamp(-limit, limit).to(dtype)]
    if scaling == "mx":
        data, scale = cast_by_reference("cast:in=f32,rule=rceil", x=v)
        if fault == "no range":
            scale = scale.clamp(max=246) + 8
            factor = torch.exp2(127.0 - scale).repeat_interleave(32, 1)[:, : v.shape[1]]
            data = (v * factor).to(dtype)
        return [data, scale]
    data, scale = cast_by_reference("fp8_cast:in=f32,scale=vec128", x=v)
    if fault == "8 warps" and scale.shape[1] > 32:
        data[:, scale.shape[1] // 8 * 8 * 128 :] = 0
    return [data, scale]


def norm(tensors, case, fault):
    x, w = tensors["x"], tensors["w"]
    if fault == "weight type":
        w = w.contiguous().view(x.dtype)[: len(w)]
    h = x.float() + tensors.get("res", torch.zeros(())).float()
    count = max(h.shape[1] - (fault == "n - 1"), 1)
    eps = 1e-5 if fault == "eps" else float(case["eps"])
    normalized = h * torch.rsqrt((h * h).sum(-1, keepdim=True) / count + eps)
    if fault == "extra rounding":
        normalized = normalized.to(x.dtype).float()
    v = normalized * w.float()
    z = v.to(x.dtype).float() if case["before_cast"] == "in" and fault != "no rounding" else v
    outputs = cast(z, tensors, case, fault)
    if "res" in tensors:
        outputs.append(tensors["res"].clone() if fault == "residual" else h.to(x.dtype))
    if case["with_amax"] == "on":
        outputs.append((v if fault == "early amax" else z).abs().amax())
    return outputs


def activation(tensors, case, fault):
    gate, up = tensors["x"].float().chunk(2, -1)
    limit = float("inf" if fault == "no clamp" else case["limit"])
    gate, up = gate.clamp(max=limit), up.clamp(-limit, limit)
    form = "tanh" if fault == "tanh" else "none"
    activated = F.silu(gate) if case["act"] == "silu" else F.gelu(gate, approximate=form)
    return cast(activated * up, tensors, case, fault)


def nibbles(packed):
    return torch.stack([packed & 15, packed >> 4], -1).flatten(1).int()


def weight_only_gemm(tensors, case, fault):
    a, scale = tensors["a"], tensors["b_scale"].float()
    k = torch.arange(a.shape[1])
    groups = (k // 128 * 128 if fault == "tile's scale" else k) // int(case["group"])
    zero = nibbles(tensors["b_zero"])[:, groups] if "b_zero" in tensors else 8
    if fault == "zero wraps":
        zero = (zero - 1) % 16 + 1
    weights = nibbles(tensors["b"])[:, k] - zero
    if fault == "borrow":
        weights[:, 1:] -= ((weights[:, :-1] < 0) & (k[1:] % 4 > 0)).int()
    scale = scale.abs() if fault == "unsigned scales" else scale
    return [(a.float() @ (weights * scale[:, groups]).T).to(a.dtype)]


KERNELS = {"rms_norm": norm, "activation": activation, "weight_only_gemm": weight_only_gemm}


def overrun(target, case, fault):
    """How many bytes the kernel stores past an output's last row."""
    if fault == "oversized":
        return target.shape[1]
    return 128 if fault == "whole tiles" and case.shape[1] % 128 else 0


def kernel(*inputs, case, out, fault=None):
    if 0 in case.shape:
        raise mxcheck.Unsupported("empty")
    results = KERNELS[case.op](dict(zip(case.inputs, inputs, strict=True)), case, fault)
    for target, result in zip(out, results, strict=True):
        target.copy_(result.view(target.dtype).reshape(target.shape))
    count = overrun(out[0], case, fault)
    last = out[0][-1].view(torch.uint8)
    last.as_strided([count], [1], last.storage_offset() + len(last)).zero_()


STATIC = "out=e4m3,out_scale=none"
FAULTS = [
    ("A fusion skips its twin's bf16 rounding", "no rounding", f"rms_norm:before_cast=in,{STATIC}"),
    (
        "Outputs are sized wrongly",
        "oversized",
        "rms_norm:out=e2m1,out_scale=nvfp4,levels=1",
        "N%16",
    ),
    ("fp32 weights are read as bf16", "weight type", "rms_norm:weight=f32"),
    ("E5M2 is clamped at 448", "clamp at 448", "rms_norm:out=e5m2,out_scale=none"),
    ("amax is taken before the rounding", "early amax", "rms_norm:before_cast=in,with_amax=on"),
    ("The residual is not written back", "residual", f"rms_norm:residual=unrounded,{STATIC}"),
    ("The scale omits the element's range", "no range", "activation:out=e4m3,out_scale=mx"),
    ("The fused path drops the clamp", "no clamp", f"activation:limit=7,{STATIC}"),
    (
        "Groups are assumed to divide by 8",
        "8 warps",
        "activation:out=e4m3,out_scale=vec128",
        "N%128",
    ),
    ("More results are stored than the tile has", "whole tiles", "weight_only_gemm:fmt=u4", "N%64"),
    ("A subtraction borrows across bytes", "borrow", "weight_only_gemm:fmt=u4"),
    ("A zero point of 0 wraps", "zero wraps", "weight_only_gemm:zero_point=on"),
    ("One group's scale serves a whole tile", "tile's scale", "weight_only_gemm:group=32"),
    ("Signed scales are read as unsigned", "unsigned scales", "weight_only_gemm:fmt=u4"),
    ("n - 1 for n", "n - 1", "rms_norm:in=bf16"),
    ("eps is 1e-5 for 1e-6", "eps", "rms_norm:in=bf16"),
    ("An extra bf16 rounding", "extra rounding", "rms_norm:in=bf16"),
    ("tanh for erf", "tanh", "activation:act=gelu"),
]


def check(fault, case, *level, **options):
    subject = functools.partial(kernel, fault=fault)
    return mxcheck.check(subject, case, *level, framework="torch", **options)


def is_caught(fault, contract, sizes):
    """A failure counts only if the mended kernel passes that case."""
    result = check(fault, f"{contract},strides=dense", "L1", sizes=sizes, fail_fast=True)
    failed = [each["case"] for each in result.cases if each["verdict"] == "fail"]
    return bool(failed) and check(None, failed[0]).passed


def usual_outputs(contract, fault):
    """Of the faulty kernel and the mended one, on normal data with scales above zero."""
    found = []

    def record(*inputs, case):
        tensors = dict(zip(case.inputs, inputs, strict=True))
        tensors |= {name: x.abs() for name, x in tensors.items() if name.endswith("scale")}
        found[:] = [KERNELS[case.op](tensors, case, each) for each in (fault, None)]
        raise mxcheck.Unsupported("recorded")

    shape = "64x256x1024" if "gemm" in contract else "64x1024"
    mxcheck.check(record, f"{contract},shape={shape},data=normal,strides=dense", framework="torch")
    return found


def fails_assert_close(outputs, **tolerances):
    """Codes of a byte are compared in bf16, since PyTorch has no tolerance for them."""
    try:
        for pair in zip(*outputs, strict=True):
            widened = (x.to(torch.bfloat16) if x.itemsize == 1 else x for x in pair)
            torch.testing.assert_close(*widened, **tolerances)
    except AssertionError:
        return True
    return False


def rows():
    for text, fault, contract, *sizes in FAULTS:
        caught = "L1" if is_caught(fault, contract, *sizes or [None]) else "**not caught**"
        outputs = usual_outputs(contract, fault)
        usual = [fails_assert_close(outputs), fails_assert_close(outputs, rtol=0.02, atol=0.02)]
        cells = [text, f"`{contract.partition(':')[0]}`", caught, *("yes" * each for each in usual)]
        yield f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Fault | Operation | mxcheck | `assert_close` | At 0.02 |\n|---|---|---|---|---|")
    print(*rows(), sep="\n")
