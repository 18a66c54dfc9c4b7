"""Choosing cases: the command line and suite files."""

import os
import subprocess

import numpy as np
import pytest
from support import MXCHECK, mxcheck, normal, run

SUITE = """\
level: L1
sweeps:
  - op: cast
    fmt: [e4m3, e2m1]
    rule: all
    shape: [0x32, 33x65]

  - {op: swizzle, level: L0, shape: 130x5}
"""


def listed(*arguments):
    return mxcheck("list", *arguments).splitlines()


def suite(tmp_path, text, encoding="utf-8"):
    (tmp_path / "suite.yaml").write_bytes(text.encode(encoding))
    return tmp_path / "suite.yaml"


def test_levels_are_cumulative_unless_only_is_given():
    first, second = listed("--level", "L0"), listed("--only", "L1")
    assert set(listed("--level", "L1")) == {*first, *second} != set(second)
    assert listed("--level", "l1", "--only") == second


def test_every_full_case_selects_itself():
    for case in listed("--level", "L3")[::97]:
        assert listed("--case", case) == [case]


def test_a_filter_leaves_omitted_keys_open():
    cases = listed("--level", "L0", "--case", " Cast: FMT = E2M1 ,axis=both,")
    assert cases == [c for c in listed("--level", "L0") if "fmt=e2m1,rule" in c and "=both" in c]
    assert len(cases) > 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--case casts", "no operation 'casts'"),
        ("--case cast:rule=up", "choose from floor, ceil, even, rceil"),
        ("--case cast:colour=red", "no key 'colour'"),
        ("--case cast:fmt", "not key=value"),
        ("--case cast:fmt=e4m3,fmt=e5m2", "twice"),
        ("--case cast:shape=-1x4", "ROWSxCOLUMNS"),
        ("--case cast:shape=9999999x9999999", "over the limit"),
        ("--case cast:in=f32,data=pairs,shape=whole", "needs in=bf16"),
        ("--level L0 --case cast:shape=5x5", "no case matches"),
        ("--level L0 --case cast --case cast:shape=5x5", "no case matches"),
        ("--level L5", "no level"),
        ("--kernel nobody", "no kernel 'nobody'"),
        ("--seed -1", "--seed"),
        ("--seed", "needs a value"),
        ("--frobnicate", "unknown option"),
        ("--out x", "does not take"),
        ("stray", "unexpected argument"),
    ],
)
def test_usage_errors(arguments, cause):
    assert cause in run(*arguments.split(), status=2)


def test_no_gpu_is_never_green():
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "--device cpu" in mxcheck(
        "run", "--device", "cuda", "--level", "L0", status=2, env=hidden
    )
    if " on cuda" in mxcheck("list", "kernels"):
        assert "no usable GPU" in mxcheck("run", "--level", "L0", status=2, env=hidden)


def test_the_cpu_declines_a_case_past_its_memory_limit():
    assert "do not fit" in run("--case", "cast:shape=66560x32768", status=2)


def test_a_large_case_streams(tmp_path):
    case = "cast:in=f32,shape=8192x16384"
    with subprocess.Popen(
        [MXCHECK, "golden", "--case", case, "--out", tmp_path / "big.h5"]
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    size = (tmp_path / "big.h5").stat().st_size
    (tmp_path / "big.h5").unlink()
    assert status == 0
    assert usage.ru_maxrss * 1024 < size * 0.8


def test_a_suite_is_a_product_of_lists(tmp_path):
    path = suite(tmp_path, SUITE)
    assert len(listed("--suite", path)) == 17
    assert len(listed("--suite", path, "--level", "L0")) == 1
    assert "17 passed" in run("--suite", path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SUITE.replace("\n", "\r\n"), "utf-8-sig"),
        (SUITE, "utf-16"),
        (SUITE.upper(), "utf-8"),
        (f"\n# note\n---\n{SUITE}\n\n---\n", "utf-8"),
        (SUITE.replace("33x65", "33 x 65"), "utf-8"),
    ],
)
def test_ways_of_saving_a_suite(tmp_path, text, encoding):
    clean = listed("--suite", suite(tmp_path, SUITE))
    assert listed("--suite", suite(tmp_path, text, encoding)) == clean


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("e2m1]", "e2m2]", 4, "cannot be 'e2m2'"),
        ("rule:", "rules:", 5, "no key 'rules'"),
        ("rule: all", "fmt: e5m2", 5, "twice"),
        ("rule: all", "rule: []", 5, "empty"),
        ("rule: all", "rule: {a: b}", 5, "a list of values"),
        ("rule: all", "rule: *nothing", 5, "alias"),
        ("    rule", "\trule", 5, "with a tab"),
        ("33x65", "33", 6, "ROWSxCOLUMNS"),
        ("op: swizzle", "op: twizzle", 8, "no operation"),
        (", shape: 130x5", "", 8, "no shape"),
        ("level: L1", "level: 7", 1, "choose from L0"),
        ("sweeps:", "sweep:", 2, "no key 'sweep'"),
        ("130x5}", "130x5}\n---\nsweeps: []", 10, "second"),
        ("130x5", "[" * 5000, 8, "nested deeper"),
        ("[0x32, 33x65]", "[" + "1x1," * 30000 + "]", 3, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_names_its_line(tmp_path, old, new, line, cause):
    output = run("--suite", suite(tmp_path, SUITE.replace(old, new)), status=2)
    assert f"suite.yaml:{line}: " in output
    assert cause in output


def test_a_contract_takes_every_shape_and_pattern_of_its_operation():
    case = "cast:in=f16,fmt=e3m2,rule=even"
    swept = mxcheck("list", "--contract", "--case", case).splitlines()
    others = mxcheck("list", "--level", "L0", "--case", "cast").splitlines()
    taken, listed = ({line.partition("shape=")[2] for line in lines} for lines in (swept, others))
    assert len(listed) > 1
    assert listed <= taken
    assert all(f"{case},axis=row,scales=plain" in line for line in swept)
    assert mxcheck("list", "--contract", "--level=L3", "--case", swept[0]).splitlines() == swept[:1]
    assert "needs a --case" in mxcheck("list", "--contract", status=2)


def test_every_operation_has_a_contract_at_every_level():
    operations = {line.split(":")[0] for line in mxcheck("list", "--level=L0").splitlines()}
    cases = [f"--case={operation}" for operation in operations]
    swept = mxcheck("list", "--contract", "--level=L4", *cases).splitlines()
    assert {line.split(":")[0] for line in swept} == operations


CONTRACT = ["--contract", "--case=cast:fmt=e2m1"]


def test_a_golden_file_supplies_the_cases_that_a_contract_means(tmp_path):
    keys = ["fmt=e2m1", "fmt=e2m1,strides=padded,data=zeros", "fmt=e2m1,rule=rceil", "fmt=e4m3"]
    path = tmp_path / "golden.h5"
    mxcheck("golden", "--out", path, *(f"--case=cast:{key},shape=2x32" for key in keys))
    stored = listed("--golden", path)
    assert listed("--golden", path, *CONTRACT) == stored[:2]
    assert listed("--golden", path, "--contract", "--level=L1", "--case", stored[2]) == [stored[2]]
    assert "no case matches" in run("--golden", path, "--contract", "--case=cast:in=f16", status=2)


def test_a_golden_file_must_hold_all_that_the_level_has_for_a_contract(tmp_path):
    path = tmp_path / "golden.h5"
    mxcheck("golden", "--out", path, "--level=L0", *CONTRACT)
    assert listed("--golden", path, "--level=L0", *CONTRACT) == listed("--level=L0", *CONTRACT)
    assert "which the level needs" in run("--golden", path, "--level=L1", *CONTRACT, status=2)
    mxcheck("golden", "--out", path, "--level=L0", CONTRACT[1])
    assert "which the level needs" in run("--golden", path, "--level=L0", *CONTRACT, status=2)


def test_a_stored_tensor_brings_its_type_to_a_contract(tmp_path):
    np.save(tmp_path / "x.npy", normal(2, 32))
    path = tmp_path / "golden.h5"
    mxcheck("golden", "--out", path, "--input", tmp_path / "x.npy", CONTRACT[1], "--case=cast")
    case, _ = listed("--golden", path)
    assert listed("--golden", path, *CONTRACT) == [case]
    assert listed("--golden", path, "--contract", "--level=L1", "--case", case) == [case]
