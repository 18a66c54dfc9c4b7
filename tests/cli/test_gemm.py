"""Products in golden files and reports, and mistakes in their cases."""

import shutil
from fractions import Fraction

import h5py
import numpy as np
import pytest
from support import (
    MODELS,
    e4m3_values,
    golden_of,
    mxcheck,
    only_case,
    report,
    run,
    write_safetensors,
)


def nearest_f32(value):
    guess = np.float32(float(value))
    near = [
        guess,
        np.nextafter(guess, np.float32(np.inf)),
        np.nextafter(guess, np.float32(-np.inf)),
    ]
    return min(near, key=lambda x: (abs(Fraction(float(x)) - value), x.view(np.uint32) & 1))


def test_golden_holds_the_exact_sum_rounded_once(tmp_path):
    tensors = only_case(golden_of(tmp_path, "--case", "gemm:scale=mx,data=varied,shape=5x7x96"))
    a, b = (
        e4m3_values(tensors[f"input/{name}"])
        * np.repeat(2.0 ** (tensors[f"input/{name}_scale"].astype(int) - 127), 32, axis=1)
        for name in "ab"
    )
    exact = [
        [sum(Fraction(x) * Fraction(y) for x, y in zip(p, q, strict=True)) for q in b] for p in a
    ]
    expected = tensors["expected/d"]
    assert np.array_equal(expected, [[nearest_f32(value) for value in row] for row in exact])
    assert (tensors["lower/d"] <= expected).all()
    assert (expected <= tensors["upper/d"]).all()
    assert (tensors["upper/d"] - tensors["lower/d"] < 1e-4 * (abs(a) @ abs(b).T)).all()


@pytest.mark.parametrize(
    ("accum", "expected"),
    [
        ("exact", 2**14 + 127),
        ("hopper", 2**14),
        ("hopper-p32", 2**14 + 96),
        ("hopper-s2", 2**14 + 64),
        ("ada-s2-k16", 2**14 + 112),
        ("blackwell", 2**14 + 127),
    ],
)
def test_golden_predicts_what_a_tensor_core_loses(tmp_path, accum, expected):
    """128 * 128 and then 127 ones, which a 13-bit sum drops while the large product is in it."""
    codes = np.full((1, 128), 0x38, np.uint8)
    codes[0, 0] = 0x70
    path = write_safetensors(tmp_path / "in.safetensors", dict.fromkeys("ab", ("F8_E4M3", codes)))
    tensors = only_case(golden_of(tmp_path, "--input", path, "--case", f"gemm:accum={accum}"))
    assert tensors["lower/d"] == tensors["expected/d"] == tensors["upper/d"] == expected


@pytest.mark.parametrize(
    "keys",
    [
        "a=f32",
        "a=bf16,out=bf16",
        "a=f16,out=f16",
        "scale=nvfp4",
        "scale=block128,out=e5m2,out_scale=none",
        "scale=mx,out=e2m3",
    ],
)
def test_the_portable_kernel_can_round_the_exact_sum(keys):
    data = ["normal", "varied", "extremes", "subnormals", "specials", "bits", "mirrored"]
    cases = [f"--case=gemm:{keys},accum=exact,data={name},shape=17x35x70" for name in data]
    assert "7 passed" in run(*cases)


def test_a_blackwell_golden_file_holds_a_kernel_to_blackwell(tmp_path):
    golden = tmp_path / "golden.h5"
    mxcheck(
        "golden",
        "--out",
        golden,
        "--case",
        "gemm:scale=mx,accum=Blackwell,data=varied,shape=16x16x512",
    )
    run("--golden", golden, "--plugin", MODELS, "--kernel", "blackwell")
    assert "model check" in run(
        "--golden", golden, "--plugin", MODELS, "--kernel", "hopper", status=1
    )


def test_a_golden_file_that_expects_another_sum_is_refused(tmp_path):
    ((text, tensors),) = golden_of(tmp_path, "--case", "gemm:shape=4x4x8").items()
    for error, status in [(0, 0), (1, 2)]:
        with h5py.File(tmp_path / "own.h5", "w") as file:
            file.create_group("mine").attrs["case"] = text
            for name in ("input/a", "input/b"):
                file["mine"][name] = tensors[name]
            file["mine/expected/d"] = tensors["expected/d"] + np.float32(error)
        output = run("--golden", tmp_path / "own.h5", status=status)
    assert "expected/d is not what its inputs give" in output


def test_stored_bounds_are_checked_too(tmp_path):
    golden_of(tmp_path, "--case", "gemm:shape=4x4x8")
    damaged = shutil.copy(tmp_path / "golden.h5", tmp_path / "damaged.h5")
    with h5py.File(damaged, "r+") as file:
        next(iter(file.values()))["upper/d"][0, 0] = 1e9
    assert "upper/d: corrupt" in run("--golden", damaged, status=2)


def test_a_report_gives_the_checks_and_the_growth_of_the_error(tmp_path):
    cases = [f"--case=gemm:a=e4m3,data=positive,shape=16x16x{k}" for k in (4096, 64, 512)]
    found = report(
        tmp_path,
        "--plugin",
        MODELS,
        "--kernel",
        "hopper",
        *cases,
        "--case=gemm:a=e4m3,data=exact,shape=16x16x64",
    )
    deep, _, _, exact = (case["sums"] for case in found["cases"])
    assert deep["accumulator"] == "13 fraction bits, any order"
    assert deep["checks"] == {"exact": 0, "model": 0, "bound": 256}
    assert -0.1 < deep["bias"] < -0.04
    assert 0 < deep["bound_used"] < 1
    assert deep["ulp_histogram"][">256"] == 256
    assert exact["checks"]["exact"] == exact["ulp_histogram"]["0"] == 256
    (series,) = found["growth"]
    assert [point["k"] for point in series["points"]] == [64, 512, 4096]
    errors = [point["rms_error"] for point in series["points"]]
    assert errors == sorted(errors)
    page = (tmp_path / "index.html").read_text()
    assert page.count("<figure>") == 1
    assert "bound 100% (13 fraction bits, any order)" in page


def test_a_search_names_the_schedule_that_it_found(tmp_path):
    case = "gemm:a=bf16,shape=16x32x1000"
    (found,) = report(tmp_path, "--plugin", MODELS, "--kernel", "searched", "--case", case)["cases"]
    assert found["sums"]["accumulator"] == "hopper-p128-s3"
    assert found["sums"]["checks"]["model"] == 16 * 32


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("shape=8x8", "is not MxNxK"),
        ("shape=whole", "is not MxNxK"),
        ("shape=8x8x8x8", "is not MxNxK"),
        ("shape=1x1x1048577", "K = 1048577 is over the limit"),
        ("shape=1x17179869184x2", "N times K is over the limit"),
        ("a=e4m3,b=e2m1,scale=nvfp4,shape=8x8x8", "a is e4m3, but scale=nvfp4 needs e2m1"),
        ("a=e4m3,b=e2m1,scale=outer,shape=8x8x8", "b is e2m1, but scale=outer needs an 8-bit"),
        ("a=bf16,scale=mx,shape=8x8x8", "nothing to scale"),
        ("out=e2m1,out_scale=none,shape=8x8x8", "d is e2m1"),
        ("accum=kepler,shape=8x8x8", "no tensor-core model 'kepler'"),
        ("accum=hopper-s0,shape=8x8x8", "from 1 to"),
        ("accum=hopper-p8-p16,shape=8x8x8", "twice"),
        ("accum=hopper-p24,shape=8x8x64", "multiple of a step's 16"),
        ("a=e4m3,accum=ampere,shape=8x8x8", "ampere has no instruction"),
        ("variant=many,shape=8x8x8", "not 'many'"),
    ],
)
def test_a_bad_case_names_the_cause(case, cause):
    assert cause in mxcheck("list", "--case", f"gemm:{case}", status=2)
