"""Grades, convention=any, domains, and compare."""

import functools
import re

import mxcheck
import numpy as np
import pytest
from numpy_quantizers import (
    GRIDS,
    SMALL,
    F,
    Quantizer,
    encode,
    modelopt_scale,
    shifted,
    to_bf16,
    vllm_scale,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ORDINARY = "in=f32,domain=ordinary,strides=dense"
MXFP8, MXFP4 = f"mxfp8:{ORDINARY}", f"mxfp4:{ORDINARY}"
FP8, NVFP4 = f"fp8_cast:{ORDINARY}", f"nvfp4:{ORDINARY}"
NAN = "NaN or Inf invented or hidden"
check = functools.partial(mxcheck.check, sizes=SMALL)


def nvfp4(**habits):
    return Quantizer("e2m1", **{"scale": modelopt_scale} | habits).nvfp4


def fp8(**habits):
    return Quantizer(**{"scale": vllm_scale} | habits).fp8


def power_of_two(amax):
    return np.exp2(np.ceil(np.log2(vllm_scale(amax))))


SOUND = {
    "ties away": (MXFP4, Quantizer("e2m1", "away").mx),
    "ties toward zero": (MXFP8, Quantizer(ties="toward-zero").mx),
    "amax/448": (FP8, fp8()),
    "a floor of 1e-4": (FP8, fp8(scale=lambda amax: np.maximum(amax, F(1e-4)) / F(448))),
    "a bf16 scale": (FP8, fp8(scale=lambda amax: to_bf16(vllm_scale(amax)))),
    "a power of two": (FP8, fp8(scale=power_of_two)),
    "a/(6*S)": (NVFP4, nvfp4()),
    "zero codes under a zero scale": (NVFP4, nvfp4(scale=lambda amax, s: amax / F(6) / s)),
}


@pytest.mark.parametrize("habit", SOUND)
def test_a_habit_is_harmless_and_passes_under_any(habit):
    case, kernel = SOUND[habit]
    strict = check(kernel, case)
    assert strict.outcome == "FAIL"
    assert strict.summary.startswith(("equally near", "same value")), strict
    contract = re.search(r"would pass under ([^\s;]+)", strict.summary)[1]
    result = check(kernel, f"{contract},strides=dense")
    assert result.passed, result


TWICE = "elements are rounded twice"
CLIPS = "the scale clips"
UNSOUND = {
    "MX truncation": (MXFP8, Quantizer(ties="truncate").mx, "less accurate", "truncated"),
    "FP8 truncation": (FP8, fp8(ties="truncate"), "less accurate", "truncated"),
    "NVFP4 truncation": (NVFP4, nvfp4(ties="truncate"), "", "truncated"),
    "MX double rounding": (MXFP4, Quantizer("e2m1", narrow=to_bf16).mx, "less accurate", TWICE),
    "FP8 double rounding": (
        FP8,
        fp8(narrow=lambda x: x.astype(np.float16)),
        "less accurate",
        TWICE,
    ),
    "NVFP4 double rounding": (NVFP4, nvfp4(narrow=to_bf16), "less accurate", TWICE),
    "MX scale index": (MXFP8, Quantizer(store=shifted).mx, "value lost", ""),
    "FP8 scale index": (FP8, fp8(store=shifted), "value lost", ""),
    "NVFP4 scale index": (NVFP4, nvfp4(store=shifted), "value lost", ""),
    "MX clipping": (MXFP8, Quantizer(scale=-1).mx, "value lost", CLIPS),
    "FP8 clipping": (
        FP8,
        fp8(scale=lambda amax: vllm_scale(amax) * F(0.97)),
        "less accurate",
        CLIPS,
    ),
    "NVFP4 clipping": (NVFP4, nvfp4(scale=lambda a, s: modelopt_scale(a * F(0.9), s)), "", ""),
    "MX coarse": (MXFP8, Quantizer(scale=4).mx, "less accurate", "too coarse"),
    "MXFP4 coarse": (MXFP4, Quantizer("e2m1", scale=2).mx, "", ""),
    "NVFP4 coarse": (NVFP4, nvfp4(scale=lambda a, s: modelopt_scale(a * F(2), s)), "", ""),
    "zero block": (FP8, fp8(scale=lambda amax: amax / F(448)), NAN, "a zero block gives NaN"),
}


@pytest.mark.parametrize("fault", UNSOUND)
def test_any_fails_what_does_harm(fault):
    case, kernel, grade, cause = UNSOUND[fault]
    result = check(kernel, f"{case},convention=any")
    lead = result.summary.splitlines()[0]
    assert result.outcome == "FAIL"
    assert lead.startswith(grade or ("less accurate", "value lost")), result
    assert cause in lead, result
    assert "would pass" not in result.summary


def test_every_report_leads_with_the_worst_grade_at_its_least_extreme_input(tmp_path):
    kernel = fp8(scale=lambda amax: amax / F(448))
    result = check(kernel, "fp8_cast:in=f32", report=tmp_path)
    lines = result.summary.splitlines()
    assert len(lines) <= 40
    assert lines[0].startswith(f"{NAN}: fp8_cast [fp8]: a zero block gives NaN")
    assert "= 0x00000000 (0)" in lines[1]
    assert re.fullmatch(
        r"  SQNR on normal data: 31\.\d\d dB, and the reference's 31\.\d\d dB", lines[2]
    )
    assert sum(case["verdict"] == "fail" for case in result.cases) > 100
    summary = (tmp_path / "summary.md").read_text()
    assert len(summary.splitlines()) <= 40
    assert summary.index(NAN) < summary.index("equally near")
    page = (tmp_path / "index.html").read_text()
    assert page.index(f"Fix first: {NAN}") < page.index("Not tested")
    shrunk = [case for case in result.cases if any(each["shrunk"] for each in case["diagnosis"])]
    assert {NAN, "equally near"} <= {case["harm"]["grade"] for case in shrunk}


def test_a_fault_is_reported_under_the_domain_that_holds_it():
    def loses_nan(x, case):
        return fp8()(np.nan_to_num(x, posinf=0, neginf=0), case)

    outcomes = {
        domain: check(loses_nan, f"fp8_cast:in=f32,convention=any,strides=dense,domain={domain}")
        for domain in ("ordinary", "finite", "full")
    }
    assert outcomes["ordinary"].passed
    assert outcomes["finite"].summary.startswith("value lost: fp8_cast [loses_nan]")
    assert outcomes["full"].summary.startswith(NAN)
    assert "a NaN or Inf of the input is lost" in outcomes["full"].summary.splitlines()[0]


def decoded(tensors, name, fmt):
    return mxcheck.decode(tensors["input"][name], fmt)


@pytest.mark.parametrize("domain", ["finite", "ordinary"])
def test_generated_inputs_lie_in_the_domain(domain):
    def inputs(case):
        return mxcheck.reference(case.replace(":", f":domain={domain},"))

    seen = [
        decoded(inputs(f"cast:in={fmt},shape=64x256,data={data}"), "x", fmt)
        for fmt in ("f32", "bf16", "f16")
        for data in ("bits", "varied", "midpoints", "boundaries", "scales", "heavy")
    ]
    for data in "bits", "varied", "single", "full-width":
        seen += [decoded(inputs(f"gemm:a=bf16,shape=8x8x256,data={data}"), "b", "bf16")]
        product = inputs(f"gemm:a=e5m2,scale=mx,shape=8x8x256,data={data}")
        seen += [decoded(product, "b", "e5m2") * decoded(product, "b_scale", "e8m0").repeat(32, 1)]
    for op in "dequantize", "nvfp4_dequantize", "fp8_dequantize":
        seen += [inputs(f"{op}:out=f32,shape=64x256,data=bits")["expected"]["y"]]
    least, most = (2**-14, 2**15) if domain == "ordinary" else (0, np.finfo(F).max)
    for values in map(np.abs, seen):
        assert ((values == 0) | ((values >= least) & (values <= most))).all()
        assert np.count_nonzero(values) > values.size / 4
    with pytest.raises(mxcheck.UsageError, match=f"data=specials lies outside domain={domain}"):
        inputs("cast:shape=4x32,data=specials")


def test_a_product_that_dequantizes_first_passes_on_the_ordinary_domain():
    def dequantizes_first(a, b, a_scale, b_scale):
        factors = [
            mxcheck.decode(codes, "e4m3")
            * mxcheck.decode(scale, "e8m0").repeat(32, 1)[:, : a.shape[1]]
            for codes, scale in ((a, a_scale), (b, b_scale))
        ]
        with np.errstate(all="ignore"):
            return factors[0].astype(F) @ factors[1].astype(F).T

    options = {"sizes": "M<=8, N<=8, K<=256", "fail_fast": True}
    assert mxcheck.check(dequantizes_first, "gemm:a=mxfp8,data=range", **options).outcome == "FAIL"
    result = mxcheck.check(dequantizes_first, "gemm:a=mxfp8,domain=ordinary", **options)
    assert result.passed, result


@pytest.mark.parametrize(
    ("spoil", "grade"),
    [
        (lambda a, b: to_bf16(a @ b.T), "less accurate"),
        (lambda a, b: a[:, 8:] @ b[:, 8:].T, "value lost"),
        (lambda a, b: a @ b.T * F(np.inf), NAN),
        (lambda a, b: 1 / 0, "crash, error or stray write"),
    ],
)
def test_a_product_is_graded(spoil, grade):
    result = mxcheck.check(spoil, "gemm:a=f32,shape=16x16x256,data=normal,strides=dense")
    assert result.summary.startswith(grade), result


def test_fast_lets_an_fp8_sum_keep_13_bits():
    def keeps_16_bits(a, b):
        exact = (mxcheck.decode(a, "e4m3") @ mxcheck.decode(b, "e4m3").T).astype(F)
        return (exact.view(np.uint32) & ~np.uint32(511)).view(F)

    case = "gemm:a=e4m3,shape=16x16x64,data=normal,strides=dense"
    assert mxcheck.check(keeps_16_bits, case).outcome == "FAIL"
    assert mxcheck.check(keeps_16_bits, f"{case},fast=on").passed


def test_a_dequantization_in_another_order_passes_under_any():
    def by_global_scale(data, scale, amax, case):
        scales = mxcheck.decode(scale, "ue4m3").astype(F) / (F(2688) / amax)
        values = mxcheck.decode(data, "e2m1").astype(F)[:, : case.shape[1]]
        return values * scales.repeat(16, 1)[:, : case.shape[1]]

    case = "nvfp4_dequantize:out=f32,domain=ordinary,strides=dense"
    assert check(by_global_scale, case).summary.startswith("equally near")
    assert check(by_global_scale, f"{case},convention=any").passed
    narrowed = check(
        lambda data, scale, amax, case: to_bf16(by_global_scale(data, scale, amax, case)),
        f"{case},convention=any",
    )
    assert narrowed.summary.startswith("less accurate")


@pytest.mark.parametrize(("ties", "outcome"), [("away", "PASS"), ("truncate", "FAIL")])
def test_any_holds_a_fused_output_too(ties, outcome):
    def product(a, b):
        return Quantizer("e2m1", ties).mx((a.astype(np.float64) @ b.T).astype(F))

    case = "gemm:a=f32,out=mxfp4,domain=ordinary,strides=dense"
    options = {"sizes": "M<=8, N<=64, K<=64", "fail_fast": True}
    assert mxcheck.check(product, case, **options).outcome == "FAIL"
    result = mxcheck.check(product, f"{case},convention=any", **options)
    assert result.outcome == outcome, result


def faked(quantizer, case):
    def fake(x, case=case):
        codes, scales, *amax = quantizer(x, case) if case.op == "fp8_cast" else quantizer(x)
        fmt, scale_fmt, length = {
            "cast": ("e4m3", "e8m0", 32),
            "nvfp4_cast": ("e2m1", "ue4m3", 16),
            "fp8_cast": ("e4m3", "f32", 128),
        }[case.op]
        scales = mxcheck.decode(scales, scale_fmt).astype(F) * (amax[0] / F(2688) if amax else 1)
        values = mxcheck.decode(codes, fmt).astype(F)[:, : x.shape[1]]
        return values * scales.repeat(length, 1)[:, : x.shape[1]]

    return fake


@pytest.mark.parametrize(
    ("case", "make"), [(MXFP8, lambda **habits: Quantizer(**habits).mx), (FP8, fp8), (NVFP4, nvfp4)]
)
def test_a_fake_quantizer_is_judged_by_its_values(case, make):
    sound = check(faked(make(ties="away"), None), f"{case},fake=on,convention=any")
    assert sound.passed, sound
    assert (
        check(faked(make(ties="truncate"), None), f"{case},fake=on,convention=any").outcome
        == "FAIL"
    )
    found = mxcheck.habits(faked(make(ties="away"), None), f"{case},fake=on")
    assert found["ties"] == "away from zero"
    assert check(faked(make(ties="away"), None), found["contract"]).passed


def test_compare_says_where_two_differ_and_which_is_nearer():
    def even(x):
        return Quantizer().mx(x)

    def away(x):
        return Quantizer(ties="away").mx(x)

    def truncating(x):
        return Quantizer(ties="truncate").mx(x)

    def unsigned_zeros(x):
        data, scale = even(x)
        return np.where(data == 128, 0, data).astype(np.uint8), scale

    compare = functools.partial(mxcheck.compare, even, case=MXFP8, sizes=SMALL)
    assert compare(even)
    assert compare(unsigned_zeros).grade == "same value"
    assert compare(away).grade == "equally near"
    found = compare(truncating)
    assert (bool(found), found.grade, found.nearer) == (False, "less accurate", "even")
    assert found.differences[0].worse == "truncating"
    place = re.search(
        r"data\[(\d+),(\d+)\] is (\S+) from even, and (\S+) from truncating", found.summary
    )
    x = mxcheck.reference(found.differences[0].case)["input"]["x"]
    assert mxcheck.decode(even(x)[0], "e4m3")[int(place[1]), int(place[2])] == float(place[3])


@pytest.mark.parametrize(("limit", "outcome"), [(np.inf, "PASS"), (464, "PASS"), (448, "FAIL")])
def test_any_lets_a_bare_conversion_overflow_but_no_sooner_than_it_must(limit, outcome):
    def convert(x):
        return np.where(np.abs(x) > limit, 127, encode(x, "e4m3")).astype(np.uint8)

    assert check(convert, "convert:in=f32,out=e4m3,convention=any").outcome == outcome


def test_a_static_scale_saturates_unless_the_convention_says_otherwise():
    def static(x, scale):
        return encode(x * (F(1) / scale), "e4m3")

    def overflowing(x, scale):
        return np.where(np.abs(x * (F(1) / scale)) > 464, 127, static(x, scale)).astype(np.uint8)

    case = f"{FP8},scale=scalar,static=on"
    assert check(static, case).passed
    assert check(overflowing, case).summary.startswith(NAN)
    assert check(overflowing, f"{case},convention=non-saturating").passed


@pytest.mark.parametrize("group", [32, 96, 512])
def test_any_group_size_and_fnuz(group):
    kernel = Quantizer(
        "e4m3fnuz", scale=lambda a: np.maximum(a, F(1e-10)) / F(GRIDS["e4m3fnuz"][-1])
    ).fp8
    case = f"{FP8},fmt=float8_e4m3fnuz,group={group},convention=fp8.amax=max(a;1e-10)"
    case += "|fp8.scale=a:M|fp8.element=x:s|fp8.zero_scale=0"
    result = mxcheck.check(kernel, case, sizes="M<=8, N<=20000")
    assert result.passed, result


def test_a_transposed_output_and_fp8_dequantization():
    def both(x, case):
        data, scale = fp8()(x.T, case)
        return *fp8()(x, case), data.T, scale.T

    def dequantize(data, scale):
        with np.errstate(all="ignore"):
            return mxcheck.decode(data, "e4m3").astype(F) * scale.repeat(128, 1)[:, : data.shape[1]]

    result = mxcheck.check(both, f"{FP8},axis=both,convention=any", sizes="M<=300, N<=300")
    assert result.passed, result
    assert check(dequantize, "fp8_dequantize:out=f32").passed
    assert (
        check(
            lambda data, scale: dequantize(data, shifted(scale)), "fp8_dequantize:out=f32"
        ).outcome
        == "FAIL"
    )


def test_per_token_nvfp4_scales_and_powers_of_two_in_a_product():
    def values(codes, scales, k):
        return (
            mxcheck.decode(codes, "e2m1")[:, :k]
            * mxcheck.decode(scales, "ue4m3").repeat(16, 1)[:, :k]
        )

    def per_token(a, b, a_scale, b_scale, alpha, case):
        k = case.shape[2]
        return (values(a, a_scale, k) @ values(b, b_scale, k).T * alpha).astype(F)

    def first_tokens(a, b, a_scale, b_scale, alpha, case):
        return per_token(a, b, a_scale, b_scale, alpha[:1], case)

    options = {"sizes": "M<=40, N<=8, K<=128", "fail_fast": True}
    case = "gemm:a=nvfp4,alpha=row,domain=finite,strides=dense"
    result = mxcheck.check(per_token, case, **options)
    assert result.passed, result
    assert mxcheck.check(first_tokens, case, **options).summary.startswith("value lost")
    for data in "normal", "bits", "full-width":
        inputs = mxcheck.reference(f"gemm:scale=block128,pow2=on,shape=8x256x512,data={data}")[
            "input"
        ]
        assert (np.frexp(inputs["a_scale"])[0] == 0.5).all()
        assert (np.frexp(inputs["b_scale"])[0] == 0.5).all()


@pytest.mark.parametrize(("rows", "beyond"), [(256, 0), (256, np.nan), (512, 0.37)])
def test_scales_that_are_read_at_a_padded_pitch_are_named(rows, beyond):
    def padded(a, b, a_scale, b_scale):
        memory = np.append(b_scale.ravel(), np.full(16, beyond, F))
        taken = memory[np.arange(len(b_scale))[:, None] * 4 + np.arange(3)]
        factors = [
            mxcheck.decode(codes, "e4m3") * scale.repeat(128, 1)
            for codes, scale in ((a, a_scale), (b, taken.repeat(128, 0)))
        ]
        return (factors[0] @ factors[1].T).astype(F)

    case = f"gemm:scale=block128,accum=bits13,shape=16x{rows}x384,data=scattered,strides=dense"
    assert "the scales of b are misread" in mxcheck.check(padded, case).summary.splitlines()[0]
