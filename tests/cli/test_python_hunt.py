"""Hunts, and cases that fit the kernel, from Python."""

import mxcheck
import numpy as np
import pytest

PRODUCT = "gemm:a=f32"


def multiply(a, b):
    with np.errstate(all="ignore"):
        return (a.astype(np.float64) @ b.T).astype(np.float32)


def in_steps_of_64(a, b):
    """It forgets to decline a K that leaves half a step."""
    if a.shape[1] % 32:
        raise mxcheck.Unsupported("K must be a multiple of 32")
    whole = max(a.shape[1] // 64 * 64, 64)
    return multiply(a[:, :whole], b[:, :whole])


def test_a_hunt_learns_what_the_kernel_takes_and_names_the_fault(tmp_path):
    case = f"{PRODUCT},data=scattered"
    result = mxcheck.hunt(
        in_steps_of_64,
        case,
        draws=1000,
        seed=0,
        fail_fast=True,
        sizes="M>=4,N>=4",
        out=tmp_path / "finds.yaml",
    )
    assert list(result.causes) == ["the last 32 of K are dropped"]
    assert "4x4x96, data: scattered}  # shrunk" in (tmp_path / "finds.yaml").read_text()
    replay = next(case["replay"] for case in result.cases if case["verdict"] == "fail")
    assert eval("mxcheck." + replay.replace("...", "in_steps_of_64")).outcome == "FAIL"


def test_a_correct_kernel_passes_a_hunt():
    result = mxcheck.hunt(
        multiply, PRODUCT, draws=300, seed=0, path=lambda case: case.shape[0] < 16
    )
    assert result.passed
    assert "2 paths" in result.summary


def shapes_drawn(seed):
    shapes = []

    def noting(a, b):
        shapes.append((a.shape, b.shape))
        return multiply(a, b)

    assert mxcheck.hunt(noting, f"{PRODUCT},data=scattered", draws=30, seed=seed).passed
    return shapes


def test_a_seed_draws_the_same_cases_whatever_the_clock_says():
    shapes = shapes_drawn(5)
    assert shapes == shapes_drawn(5) != shapes_drawn(6)
    unseen = set(shapes)
    assert len(unseen) > 25

    def fails_after_them(a, b):
        unseen.discard((a.shape, b.shape))
        return multiply(a, b) + (not unseen)

    mxcheck.hunt(fails_after_them, f"{PRODUCT},data=scattered", 60, seed=5, fail_fast=True)
    assert not unseen


@pytest.mark.parametrize(
    ("length", "message"),
    [
        *[({"seconds": seconds}, "above 0") for seconds in (0, -1, float("nan"))],
        *[({"draws": draws}, "above 0") for draws in (0, -1, 2**64)],
        ({"seconds": 1, "draws": 1}, "but not both"),
    ],
)
def test_a_hunt_needs_one_length(length, message):
    with pytest.raises(mxcheck.UsageError, match=message):
        mxcheck.hunt(multiply, PRODUCT, **length)


def test_sizes_that_are_powers_of_two_are_learned():
    def needs_a_power_of_two(a, b):
        if a.shape[1] < 16 or a.shape[1].bit_count() != 1:
            raise mxcheck.Unsupported("not such a K")
        return multiply(a, b)

    result = mxcheck.check(
        needs_a_power_of_two, f"{PRODUCT},data=ones,strides=dense", sizes="M<=8,N<=8"
    )
    lengths = {
        case["case"].split("x")[-1].split(",")[0]
        for case in result.cases
        if case["verdict"] == "pass"
    }
    assert lengths == {str(2**bits) for bits in range(4, 18)}


def test_a_conversion_has_cases_in_l1():
    def packs_without_masks(x):
        bits = x.view(np.uint32)
        return ((bits >> 23) + (bits << 9 != 0)).astype(np.uint8)

    result = mxcheck.check(packs_without_masks, "convert:out=e8m0", fail_fast=True)
    assert result.outcome == "FAIL"


def to_bits(values, bits):
    return (values.view(np.uint32) >> 23 - bits << 23 - bits).view(np.float32)


def sums_in_13_bits(a, b):
    total = np.zeros((len(a), len(b)), np.float32)
    for k in range(a.shape[1]):
        total = to_bits(
            (total + np.outer(a[:, k].astype(np.float64), b[:, k])).astype(np.float32), 13
        )
    return total


def flushing(x):
    return np.where(abs(x) < 2.0**-126, 0, x)


@pytest.mark.parametrize(
    ("kernel", "keys", "cause"),
    [
        (lambda a, b: multiply(a[:, :-8], b[:, :-8]), "data=normal", "the last 8 of K are dropped"),
        (
            lambda a, b: multiply(a[:, 16:], b[:, 16:]),
            "data=exact",
            "the first 16 of K are dropped",
        ),
        (lambda a, b: multiply(a[:, 1:], b[:, 1:]), "data=ones", "1 of K are dropped"),
        (
            lambda a, b: multiply(a, b) + multiply(a[:, 64:], b[:, 64:]),
            "data=normal",
            "the last 32 of K are counted twice",
        ),
        (
            lambda a, b: multiply(flushing(a), flushing(b)),
            "data=subnormals",
            "subnormals are flushed",
        ),
        (
            lambda a, b: multiply(to_bits(a, 10), to_bits(b, 10)),
            "data=single",
            "operands are narrowed to tf32",
        ),
        (
            lambda a, b: (multiply(a, b).view(np.uint32) >> 16).astype(np.uint16),
            "out=bf16,data=normal",
            "the output is truncated",
        ),
        (sums_in_13_bits, "data=normal", "would pass with accum=bits13"),
        (lambda a, b: multiply(a, b)[::-1], "data=normal", None),
        (lambda a, b: multiply(a, b) * np.float32(1.1), "data=normal", None),
    ],
)
def test_a_products_fault_is_named(kernel, keys, cause):
    result = mxcheck.check(kernel, f"{PRODUCT},{keys},strides=dense,shape=24x20x96")
    assert result.outcome == "FAIL"
    assert list(result.causes) == ([cause] if cause else [])


@pytest.mark.parametrize(
    ("accum", "outcome"), [("BITS13", "PASS"), ("bits23-bf16x4", "PASS"), ("bits22", "FAIL")]
)
def test_the_case_can_state_the_accumulator(accum, outcome):
    case = f"{PRODUCT},accum={accum},data=normal,strides=dense,shape=24x20x96"
    assert mxcheck.check(sums_in_13_bits, case).outcome == outcome


@pytest.mark.parametrize("accum", ["bits", "bits24", "bits13-e4m3", "bits13-bf16x0"])
def test_a_mistyped_accumulator_is_refused(accum):
    with pytest.raises(mxcheck.UsageError, match="is not like bits13"):
        mxcheck.check(multiply, f"{PRODUCT},accum={accum}")
