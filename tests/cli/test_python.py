"""The Python package, on this build's library."""

import functools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import mxcheck
import numpy as np
import pytest
from numpy_kernels import CAST, ONE_CASE, cast, cast_in_place, cast_ties_away
from pages import blocks_of
from support import NIGHTLY, ROOT, bf16_bits, normal, read_report, run, write_safetensors
from support import mxcheck as command


@pytest.fixture
def check(tmp_path):
    return functools.partial(mxcheck.check, report=tmp_path / "report")


@pytest.mark.parametrize(("kernel", "is_guarded"), [(cast, False), (cast_in_place, True)])
def test_a_correct_kernel_passes(check, kernel, is_guarded):
    sizes = None if NIGHTLY else "M<=160, N<=256"
    result = check(kernel, CAST, "L1" if is_guarded or NIGHTLY else "L0", sizes=sizes)
    assert (result.passed, result.outcome) == (True, "PASS"), result
    assert len(result.cases) > (50 if is_guarded else 5)
    assert ("memory checks not run" in result.summary) != is_guarded
    assert ("memory checks not run" in (result.report / "report.json").read_text()) != is_guarded


def test_a_failure_is_named_shrunk_and_replayed(check, tmp_path):
    result = check(cast_ties_away, f"{CAST},data=midpoints", fail_fast=True)
    assert (bool(result), result.outcome) == (False, "FAIL")
    assert [case["verdict"] for case in result.cases] == ["fail"]
    small = result.causes["ties go away from zero"].rename(tmp_path / "kept.h5")
    assert check(cast, "cast", golden=small)
    assert not check(cast_ties_away, "cast", golden=small)
    replay = result.summary.split("replay: ")[1].splitlines()[0]
    again = eval(replay.replace("...", "cast_ties_away", 1))
    assert [case["verdict"] for case in again.cases] == ["fail"]


def test_out_is_guarded_poisoned_and_strided(check):
    def overruns(x, out):
        cast_in_place(x, out)
        np.lib.stride_tricks.as_strided(out[1], (out[1].size + 1,), (1,))[-1] = 0

    def skips_the_scales(x, out):
        out[0][...] = cast(x)[0]

    def ignores_strides(x, out):
        cast_in_place(np.lib.stride_tricks.as_strided(x, strides=(4 * x.shape[1], 4)), out)

    assert "wrote past the end of scale" in check(overruns, ONE_CASE).summary
    assert "never written" in check(skips_the_scales, ONE_CASE).summary
    assert check(ignores_strides, ONE_CASE)
    assert not check(ignores_strides, ONE_CASE.replace("dense", "padded"))


def test_declined_cases_are_listed_and_alone_do_not_pass(check):
    def whole_blocks(x, case):
        if case.shape[1] % 32 or case["rule"] != "floor":
            raise mxcheck.Unsupported("not <my> case")
        return cast(x)

    some = check(whole_blocks, CAST, "L1" if NIGHTLY else "L0")
    assert some.passed
    assert set(some.declined.values()) == {"not <my> case"}
    none = check(whole_blocks, "cast:in=f32,rule=rceil", "L0")
    assert (none.passed, none.outcome) == (False, "NOT CHECKED")


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: None, "it must return data, scale"),
        (lambda x: cast(x)[0], "it must return data, scale"),
        (lambda x: cast(x)[::-1], "data that it returned has shape (8, 2), not (8, 64)"),
        (lambda x: (x, cast(x)[1]), "data that it returned is float32, not e4m3"),
    ],
)
def test_a_mistake_in_the_kernel_is_an_error_for_the_case(check, kernel, reason):
    (case,) = check(kernel, ONE_CASE).cases
    assert case["verdict"] == "error"
    assert reason in case["reason"]


def test_a_mistake_in_the_call_raises(check):
    with pytest.raises(mxcheck.UsageError, match="e9m9"):
        check(cast, "cast:fmt=e9m9")
    with pytest.raises(mxcheck.UsageError, match="L7"):
        check(cast, CAST, "L7")


def test_a_golden_file_keeps_the_contract_and_the_level(check, tmp_path):
    golden = tmp_path / "L0.h5"
    contracts = ["--contract", f"--case={CAST}", "--case=cast:in=f32,fmt=e5m2,rule=rceil"]
    command("golden", "--level=L0", *contracts, "--out", golden)
    wanted = [case["case"] for case in check(cast, CAST, "L0").cases]
    for level in None, "L0":
        result = check(cast, "cast:in=f32", level, golden=golden)
        assert result.passed
        assert sorted(case["case"] for case in result.cases) == sorted(wanted)
    with pytest.raises(mxcheck.UsageError, match="lacks"):
        check(cast, CAST, "L3", golden=golden)


def test_input_is_a_file_a_list_or_a_folder(check, tmp_path):
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    files = [
        write_safetensors(folder / f"{name}.safetensors", {name: ("F32", normal(4, 32))})
        for name in "ab"
    ]
    for given, count in [(files[0], 1), (files, 2), (folder.glob("*"), 2), (str(folder), 2)]:
        result = check(cast, CAST, input=given)
        assert (result.passed, len(result.cases)) == (True, count)
    with pytest.raises(mxcheck.UsageError, match="no file"):
        check(cast, CAST, input=folder.glob("*.npy"))
    with pytest.raises(mxcheck.UsageError, match="level"):
        check(cast, CAST, "L3", input=files)


def test_the_reports_command_is_the_call(check):
    result = check(cast_ties_away, ONE_CASE, seed=3)
    call = f'mxcheck.check(numpy_kernels.cast_ties_away, "{ONE_CASE}", seed=3)'
    assert read_report(result.report)["command"] == call
    assert "mxcheck run" not in (result.report / "index.html").read_text()


def test_the_built_in_kernel_cannot_resume_a_check_of_its_namesake(check, tmp_path):
    def portable(x):
        return cast(x)

    assert check(portable, ONE_CASE)
    built_in = ["--contract", "--case", ONE_CASE, "--kernel=portable"]
    assert "kernels differs" in run(
        *built_in, "--resume", "--report", tmp_path / "report", status=2
    )


def test_a_baseline_gates_an_edited_kernel(check, tmp_path):
    baseline = shutil.copy(check(lambda x: cast(x), ONE_CASE).report / "report.json", tmp_path)
    assert "0 worse" in check(lambda x: cast(+x), ONE_CASE, baseline=baseline).summary
    assert "1 worse" in check(lambda x: cast(-x), ONE_CASE, baseline=baseline).summary


def test_a_case_that_the_level_has_dropped_does_not_fail_a_baseline(check, tmp_path):
    results = read_report(check(cast, CAST, "L0").report)
    last = results["cases"][-1]
    results["cases"].append({**last, "case": last["case"].replace("shape=", "shape=7")})
    results["counts"]["pass"] += 1
    (tmp_path / "old.json").write_text(json.dumps(results))
    result = check(cast, CAST, "L0", baseline=tmp_path / "old.json")
    assert result.passed
    assert "no longer among the level's cases" in result.summary


def test_a_product_is_judged_by_its_bound(check):
    def product(a, b, keep=slice(None)):
        with np.errstate(all="ignore"):
            return a[:, keep].astype(np.float32) @ b[:, keep].astype(np.float32).T

    assert check(product, "gemm:a=f16,out=f32", "L0")
    assert not check(lambda a, b: product(a, b, slice(1, None)), "gemm:a=f16,out=f32", "L0")


PRODUCT = "gemm:a=f16,out=f32,shape=16x16x64,data=normal,strides=dense"


def split_product(a, b):
    """With two partial sums, which are stored as f16."""
    halves = (a[:, k::2].astype(np.float64) @ b[:, k::2].astype(np.float64).T for k in (0, 1))
    return sum(half.astype(np.float16).astype(np.float32) for half in halves)


@pytest.mark.parametrize(
    ("declared", "stated", "passes"),
    [
        ({}, "23 fraction bits", False),
        ({"order_varies": True}, "23 fraction bits", False),
        ({"fraction_bits": 13}, "13 fraction bits", True),
        ({"partial_format": "f16", "partial_roundings": 2}, "f16 partial sums", True),
        ({"model": "hopper"}, "hopper", False),
    ],
)
def test_a_kernel_is_held_to_the_accumulator_that_it_declares(check, declared, stated, passes):
    accumulator = mxcheck.Accumulator(**declared)
    for given in lambda case: accumulator, accumulator:
        result = check(split_product, PRODUCT, accumulator=given)
        assert result.outcome == ("PASS" if passes else "FAIL")
        assert stated in json.dumps(result.cases[0])
    again = eval(result.cases[0]["replay"].replace("...", "split_product", 1))
    assert again.passed == passes
    assert stated in json.dumps(again.cases[0])


def test_an_accumulator_that_is_not_one_is_refused(check):
    for declared in {"fraction_bits": 0}, {"partial_format": "e4m3"}, {"partial_roundings": 2**32}:
        with pytest.raises(ValueError, match=next(iter(declared))):
            mxcheck.Accumulator(**declared)
    for given in 13, lambda case: 13:
        with pytest.raises(TypeError, match="Accumulator"):
            check(split_product, PRODUCT, accumulator=given)
    unknown = check(split_product, PRODUCT, accumulator=mxcheck.Accumulator(model="abacus"))
    assert "abacus" in unknown.cases[0]["reason"]


@pytest.mark.parametrize(
    "case",
    [
        "cast:axis=both,fmt=e2m1,scales=blocked,shape=70x33,data=varied",
        "nvfp4_cast:shape=3x17,data=varied",
        "dequantize:data=codes,shape=5x7",
        "nvfp4_dequantize:data=codes,shape=2x32",
        "fp8_cast:scale=block128,shape=130x130,data=varied",
        "gemm:scale=nvfp4,data=exact,shape=4x8x32",
        "proj_rope:tables=random,data=exact,shape=40x192x32",
        "swizzle:data=bits,shape=130x5",
        "unswizzle:data=bits,shape=130x5",
    ],
)
def test_every_operation_passes_its_tensors_as_golden_files_hold_them(check, case):
    golden = mxcheck.reference(case)

    def looks_it_up(*inputs, case):
        for name, given in zip(case.inputs, inputs, strict=True):
            stored = golden["input"][name]
            assert given.shape == stored.shape
            assert given.tobytes() == stored.tobytes()
        return [golden["expected"][name] for name in case.outputs]

    result = check(looks_it_up, f"{case},strides=dense")
    assert result, result


def test_reference_values_of_given_inputs():
    x = np.array([[1.0, -0.3, 500.0, 0.0]], np.float32)
    expected = mxcheck.reference("cast:rule=rceil", x=x)["expected"]
    assert mxcheck.decode(expected["scale"], "e8m0").tolist() == [[2]]
    assert mxcheck.decode(expected["data"], "e4m3").tolist() == [[0.5, -0.15625, 256, 0]]
    assert mxcheck.decode(np.array([0xF1], np.uint8), "e2m1").tolist() == [0.5, -6]


def test_reference_says_what_it_needs_to_know_of_bit_patterns():
    bits = bf16_bits(normal(2, 32))
    with pytest.raises(mxcheck.UsageError, match="bit patterns.*in=bf16"):
        mxcheck.reference("cast", x=bits)
    assert np.array_equal(mxcheck.reference("cast:in=bf16", x=bits)["input"]["x"], bits)


def test_a_kernel_can_ask_for_reference_values_but_not_for_another_check(check):
    def asks(x):
        expected = mxcheck.reference(CAST, x=x)["expected"]
        return expected["data"], expected["scale"]

    assert check(asks, ONE_CASE)
    assert "already running" in check(lambda x: check(cast, ONE_CASE), ONE_CASE).summary


def test_a_damaged_golden_file_does_not_open(tmp_path):
    path = shutil.copy(ROOT / "golden/L0.h5", tmp_path)
    assert len(mxcheck.open_golden(path)) > 100
    with h5py.File(path, "r+") as file:
        cast_group = next(group for group in file.values() if "expected/data" in group)
        cast_group["expected/data"][0, 0] ^= 1
    with pytest.raises(mxcheck.UsageError, match="digest"):
        mxcheck.open_golden(path)


def test_a_case_stored_as_bytes_is_still_text(tmp_path):
    path = shutil.copy(ROOT / "golden/L0.h5", tmp_path)
    cases = list(mxcheck.open_golden(path))
    with h5py.File(path, "r+") as file:
        for group in file.values():
            group.attrs["case"] = np.bytes_(group.attrs["case"])
    assert list(mxcheck.open_golden(path)) == cases


def test_habits():
    found = mxcheck.habits(cast_ties_away, "cast:in=f32,rule=rceil")
    assert (found["rule"], found["ties"]) == ("floor", "away from zero")
    assert found["NaN"].startswith("scale 0xff")


def test_a_folder_of_tensors_with_some_left_out(tmp_path):
    for name in "weight", "norm", "head":
        np.save(tmp_path / f"{name}.npy", np.ones((2, 32), np.float32))
    result = mxcheck.check(cast, CAST, input=tmp_path, skip=["n*", "head"])
    assert [(case["tensor"], case["verdict"]) for case in result.cases] == [("weight", "pass")]
    assert "what --skip matches: head, norm" in result.summary
    assert len(mxcheck.check(cast, CAST, input=tmp_path, skip="norm").cases) == 2


def test_a_replay_names_every_file_of_its_case(check, tmp_path_factory):
    def zeros(a, b):
        return np.zeros((len(a), len(b)), np.float32)

    folder = tmp_path_factory.mktemp("factors")
    for name in "ab":
        np.save(folder / f"{name}.npy", np.ones((2, 32), np.float32))
    (case,) = check(zeros, "gemm", input=folder).cases
    (again,) = eval(case["replay"].replace("...", "zeros", 1)).cases
    assert (again["case"], again["verdict"]) == (case["case"], "fail")


def test_reference_is_what_a_golden_file_holds():
    stored = mxcheck.open_golden(ROOT / "golden/L0.h5")
    for case, parts in {case.split(",")[0]: (case, p) for case, p in stored.items()}.values():
        computed = mxcheck.reference(case)
        assert {part: set(computed[part]) for part in computed} == {
            part: set(parts[part]) for part in parts
        }
        for part, tensors in parts.items():
            for name, tensor in tensors.items():
                np.testing.assert_array_equal(computed[part][name], tensor, strict=True)


def test_reference_takes_any_layout_of_an_input():
    x = normal(6, 64)
    wanted = mxcheck.reference(CAST, x=x)["expected"]["data"]
    for same in (
        np.asfortranarray(x),
        x.astype(">f4"),
        x.astype("f8"),
        x.reshape(2, 3, 64),
        x.tolist(),
    ):
        assert np.array_equal(mxcheck.reference(CAST, x=same)["expected"]["data"], wanted)
    for inputs, reason in [({"x": x, "y": x}, "2 cases"), ({"x": x > 0}, "bool"), ({}, "shape")]:
        with pytest.raises(mxcheck.UsageError, match=reason):
            mxcheck.reference(CAST, **inputs)


@pytest.mark.parametrize(
    "case",
    [
        "nvfp4_cast:shape=8x64,data=varied",
        "nvfp4_dequantize:shape=8x64,data=codes",
        "gemm:a=bf16,out=e2m1,shape=8x32x32,data=exact",
        "hadamard:out=e2m1,shape=8x64,data=normal",
    ],
)
def test_a_kernel_may_replace_the_references_tables_from_any_thread(check, case):
    expected = mxcheck.reference(case)["expected"]

    def meddle():
        mxcheck.reference("nvfp4_cast", x=1000 * normal(2, 16))
        mxcheck.reference("nvfp4_dequantize:shape=1x16,data=codes", seed=5)

    def meddles(*inputs, case):
        with ThreadPoolExecutor() as pool:
            pool.submit(meddle).result(timeout=20)
        meddle()
        return [expected[name] for name in case.outputs]

    result = check(meddles, f"{case},strides=dense")
    assert result, result


def test_checks_from_several_threads_take_turns(tmp_path):
    case = f"{CAST},shape=8x64,data=midpoints,strides=dense"
    kernels = [cast, cast_ties_away] * 2
    with ThreadPoolExecutor(len(kernels)) as pool:
        checks = [
            pool.submit(mxcheck.check, kernel, case, "L0", report=tmp_path / str(index))
            for index, kernel in enumerate(kernels)
        ]
    assert [each.result().outcome for each in checks] == ["PASS", "FAIL"] * 2
    assert ["ties go away" in each.result().summary for each in checks] == [False, True] * 2


def product_of(a, b):
    return (a.astype(np.float64) @ b.astype(np.float64).T).astype(np.float32)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda b, a: product_of(a, b),
        lambda *, case, b, a, alpha=None: product_of(a, b),
        lambda b, c: product_of(b, c),
        lambda b, a, /: product_of(b, a),
        lambda first, second, a=None, b=None: product_of(first, second),
        functools.wraps(product_of)(lambda *tensors: product_of(*tensors)),
    ],
    ids=["swapped", "keywords", "other_names", "positional_only", "unused_names", "decorated"],
)
def test_inputs_bind_by_name_or_else_by_position(check, kernel):
    result = check(kernel, PRODUCT, "L0")
    assert result, result


def test_a_refused_call_leaves_no_earlier_pass(check):
    for refused in {"level": "L7"}, {"seed": 2**64}, {"seed": -1}:
        report = check(cast, ONE_CASE, "L0").report / "report.json"
        with pytest.raises(mxcheck.UsageError, match=next(iter(refused))):
            check(cast, ONE_CASE, **refused)
        assert not report.exists()


def test_bench_checks_its_request_and_times_only_on_a_gpu():
    kernel = mxcheck._kernel.PythonKernel(cast, "numpy", "cpu")
    assert mxcheck._check._bench(kernel, ONE_CASE, "") == "Kernels are timed only on a GPU.\n"
    with pytest.raises(mxcheck.UsageError, match="e9m9"):
        mxcheck.bench(None, "cast:fmt=e9m9")


def test_h5py_can_still_write_lzf_after_a_golden_file_is_read(tmp_path):
    mxcheck.open_golden(ROOT / "tests/released/golden.h5")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        assert file.create_dataset("x", data=np.arange(999), compression="lzf")[-1] == 998


def test_the_manuals_cast_passes_and_is_told_when_it_forgets_bf16():
    (code, *_) = (block for kind, block in blocks_of("docs/python.md") if kind == "python")
    names = {}
    exec(code.replace('level="L1"', 'level="L1", sizes="M<=300, N<=300"'), names)
    assert names["result"].passed
    assert "uint16 bit patterns" in mxcheck.check(names["cast"], "cast:rule=floor", "L0").summary
