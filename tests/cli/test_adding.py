"""Two rows of the "Adding" table, done to a copy of the sources. Only the nightly run builds it."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from support import NIGHTLY, ROOT, SANITIZED, read_golden

pytestmark = pytest.mark.skipif(not NIGHTLY or SANITIZED, reason="needs MXCHECK_NIGHTLY=1")

E3M0 = '{"e3m0", ELEMENT_FORMAT, 4, 3, 0, 3, NO_SPECIALS, SIGN_BIT, NULL},'
E3M0_VALUES = np.array([0, 0.25, 0.5, 1, 2, 4, 8, 16])
EDITS = [
    ("reference/define/format.c", "/* A new format goes here, and needs no enumerator. */", E3M0),
    ("suites/ops/proj_rope.c", "ACCUM_KEY,", 'RULE_KEY("rceil", .flags = ADDED), ACCUM_KEY,'),
    (
        "suites/ops/proj_rope.c",
        'output(g, "data", "scale", quantize(g, y, mxfp8(c, false), NULL));',
        'type = mxfp8(c, false); type.rule = (scale_rule)case_number(c, "rule");'
        'output(g, "data", "scale", quantize(g, y, type, NULL));',
    ),
]


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    copy = tmp_path_factory.mktemp("adding") / "mxcheck"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build*", ".*"))
    for name, old, new in EDITS:
        text = (copy / name).read_text()
        assert text.count(old) == 1
        (copy / name).write_text(text.replace(old, new))
    build = copy / "build"
    subprocess.run(["cmake", "-S", copy, "-B", build, "-DMXCHECK_CUDA=OFF"], check=True)
    jobs = f"-j{os.cpu_count()}"
    subprocess.run(["cmake", "--build", build, jobs, "--target", "mxcheck"], check=True)
    return build / "mxcheck"


def golden(program, folder, case):
    path = folder / "golden.h5"
    path.unlink(missing_ok=True)
    subprocess.run([program, "golden", "--out", path, "--case", case], check=True)
    ((text, tensors),) = read_golden(path).items()
    return text, tensors


def verdict(program, case):
    command = [program, "run", "--device", "cpu", "--case", case]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def decoded(pairs, scales):
    codes = np.stack([pairs & 15, pairs >> 4], axis=-1).reshape(len(pairs), -1)
    values = np.where(codes & 8, -1, 1) * E3M0_VALUES[codes & 7]
    return values, np.repeat(2.0 ** (scales.astype(int) - 127), 32, axis=1)


def test_golden_casts_to_a_new_format(extended, tmp_path):
    case = "cast:in=f32,fmt=e3m0,shape=8x64"
    _, tensors = golden(extended, tmp_path, case)
    x = tensors["input/x"].astype(float)
    values, scales = decoded(tensors["expected/data"], tensors["expected/scale"])
    amax = np.abs(x).reshape(8, 2, 32).max(axis=2)
    assert np.array_equal(scales[:, ::32], 2.0 ** (np.floor(np.log2(amax)) - 4))
    nearest = np.abs(np.abs(x / scales)[..., None] - E3M0_VALUES).argmin(axis=-1)
    assert np.array_equal(values, np.sign(x) * E3M0_VALUES[nearest])
    assert "0 errors, 1 unsupported" in verdict(extended, case)


def test_golden_multiplies_a_new_format(extended, tmp_path):
    _, tensors = golden(extended, tmp_path, "gemm:a=e3m0,scale=mx,shape=5x7x64")
    a, b = (np.multiply(*decoded(tensors[f"input/{n}"], tensors[f"input/{n}_scale"])) for n in "ab")
    assert np.count_nonzero(a @ b.T) > 30
    assert np.array_equal(tensors["expected/d"], (a @ b.T).astype(np.float32))


def test_a_new_key_acts_and_leaves_old_cases_and_kernels_alone(extended, tmp_path):
    case = "proj_rope:shape=32x192x32"
    old_text, old = golden(extended, tmp_path, case)
    new_text, new = golden(extended, tmp_path, case + ",rule=floor")
    assert "rule" not in old_text
    assert "rule=floor" in new_text
    assert np.any(new["expected/scale"] < old["expected/scale"])
    assert np.all(new["expected/scale"] <= old["expected/scale"])
    assert "1 passed" in verdict(extended, case)
    assert "does not know the key rule" in verdict(extended, case + ",rule=floor")
