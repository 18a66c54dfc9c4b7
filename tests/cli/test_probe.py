"""The probe, its model files, and the family of units against a plain definition."""

import math
from fractions import Fraction

import h5py
import numpy as np
import pytest
from support import BUILD, e4m3_values, golden_of, mxcheck, only_case, run

UNITS = BUILD / "tests/libsoftware_units.so"
MODEL = "version: 1\nunits:\n  bf16: unit.l16.f25.p23.e133\n  e4m3: unit.l32.f13.p13\n"


def probe(kernel, *arguments, **options):
    return mxcheck("probe", "--plugin", UNITS, "--kernel", kernel, *arguments, **options)


def entry(sheet, label):
    (line,) = (line for line in sheet.splitlines() if line.startswith(f"  {label}"))
    return line[26:]


def test_a_probed_model_gives_what_the_hardware_does(tmp_path):
    sheet = probe("chosen", "--case", "mma:in=e4m3,scale=none", "--models", tmp_path / "my-chip")
    assert [entry(sheet, label) for label in ("products", "alignment", "result")] == [
        "32",
        "13",
        "13",
    ]
    assert entry(sheet, "matches") == "hopper"
    assert entry(sheet, "confirmed") == "262144 dot products, 0 different"

    def product(accum):
        case = f"gemm:a=e4m3,out=f32,accum={accum},shape=8x8x512"
        ((text, tensors),) = golden_of(tmp_path, "--case", case).items()
        return text, tensors["expected/d"].tobytes()

    text, probed = product(tmp_path / "my-chip/chosen.yaml-p128")
    assert "accum=unit.l32.f13.p13.e133-p128," in text
    assert probed == product("hopper-p128")[1] != product("blackwell-p128")[1]


def test_a_new_unit_is_told_from_the_nearest_known_one(monkeypatch):
    monkeypatch.setenv("MXCHECK_TEST_UNIT", "unit.l16.f26.p23.e133.flushin")
    sheet = probe("chosen", "--case", "mma:in=bf16")
    assert entry(sheet, "model") == "unit.l16.f26.p23.e133.flushin"
    _, nearest = sheet.split("the nearest is hopper, which has\n")
    assert nearest.startswith(
        "    alignment bits, F     25\n    subnormal operands    kept\n  conf"
    )


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("backwards", "  no model fits\n"),
        ("drops_nan", "but for subnormals, overflow, NaN or Inf"),
        ("rarely_wrong", "2 different\n    d[300,7] = "),
        ("forgetful", "never written"),
    ],
)
def test_a_unit_outside_the_family_gets_no_model(tmp_path, kernel, message):
    assert message in probe(kernel, "--case", "mma:in=bf16", "--models", tmp_path, status=1)
    assert "bf16" not in (tmp_path / f"{kernel}.yaml").read_text()


def test_a_probe_of_nothing_does_not_pass():
    assert "1 unsupported" in probe("chosen", "--case", "mma:in=e2m3,scale=none", status=2)
    assert "only in and scale" in probe("chosen", "--case", "mma:data=edges", status=2)
    assert "no chosen kernel" in mxcheck("probe", "--device", "cpu", status=2)


def test_hardware_is_probed_through_files(tmp_path):
    questions, answers = tmp_path / "probe.h5", tmp_path / "answers.h5"
    mxcheck("probe", "--case", "mma:in=e4m3,scale=none", "--out", questions)
    with (
        h5py.File(questions) as source,
        h5py.File(answers, "w") as results,
        np.errstate(all="ignore"),
    ):
        for name, case in source.items():
            codes = [case["input"][side][()] for side in "ab"]
            a, b = (np.where(x & 127 == 127, np.nan, e4m3_values(x)).astype("f4") for x in codes)
            d = case["input/c"][()]
            for k in range(128):
                d = d + np.outer(a[:, k], b[:, k])
            results[f"{name}/output/d"] = d + np.float32(0)
    sheet = mxcheck("probe", questions, answers)
    assert entry(sheet, "products") == "1"
    assert "each step's result, in fp32" in entry(sheet, "the accumulator joins")

    with h5py.File(answers, "a") as results:
        del results[name]
    assert "nothing for this case" in mxcheck("probe", questions, answers, status=2)


def plain_chain(a, b, c, products, alignment_bits, result_bits, words):
    """Normal numbers only."""

    def binade(x):
        return Fraction(2) ** (math.frexp(x)[1] - 1)

    def to_grid(x, step, way):
        return way(x / step) * step

    def to_bits(x, bits, way):
        return to_grid(x, binade(x) / 2**bits, way) if x else x

    ways = {"nearest": round, "down": math.floor, "up": math.ceil}
    rounding = next((ways[word] for word in words if word in ways), math.trunc)
    cutting = next((ways[word[3:]] for word in words if word.startswith("cut")), math.trunc)
    for k in range(0, len(a), products):
        pairs = zip(a[k : k + products], b[k : k + products], strict=True)
        terms = [(x * y, binade(x) * binade(y)) for x, y in pairs if x * y]
        if c and "thenc" not in words:
            terms.append((c, binade(c)))
        step = max((top for _, top in terms), default=Fraction(1)) / 2**alignment_bits
        total = to_bits(sum(to_grid(x, step, cutting) for x, _ in terms), result_bits, rounding)
        c = to_bits(c + total, 23, round) if "thenc" in words else total
    return float(c)


CUSTOM_UNITS = [
    (4, 24, 23, "nearest"),
    (8, 20, 17, "down.cutnearest"),
    (32, 14, 12, "up.cutdown"),
    (16, 18, 15, "thenc"),
    (2, 12, 11, "nearest.cutdown.thenc"),
]


@pytest.mark.parametrize(("products", "alignment", "result", "words"), CUSTOM_UNITS)
def test_units_follow_their_definition(tmp_path, products, alignment, result, words):
    unit = f"unit.l{products}.f{alignment}.p{result}.{words}"
    tensors = only_case(golden_of(tmp_path, "--case", f"mma:in=f32,accum={unit},shape=24x8"))
    a, b, c = (
        [[Fraction(x) for x in row] for row in tensors[f"input/{name}"].tolist()] for name in "abc"
    )
    plain = [
        [
            plain_chain(a[i], b[j], c[i][j], products, alignment, result, words.split("."))
            for j in range(8)
        ]
        for i in range(24)
    ]
    assert tensors["expected/d"].tolist() == plain


@pytest.mark.parametrize(("products", "alignment", "result", "words"), CUSTOM_UNITS)
def test_units_keep_within_their_bounds(tmp_path, products, alignment, result, words):
    unit = f"unit.l{products}.f{alignment}.p{result}.{words}"
    patterns = ["normal", "positive", "bits", "subnormals", "extremes", "exact", "mirrored"]
    cases = [
        f"--case=gemm:out=f32,accum={unit}-s2,shape=24x24x700,data={data}" for data in patterns
    ]
    for tensors in golden_of(tmp_path, *cases).values():
        assert not (tensors["expected/d"] < tensors["lower/d"]).any()
        assert not (tensors["expected/d"] > tensors["upper/d"]).any()


def test_mma_holds_a_kernel_to_a_unit():
    arguments = ["--plugin", UNITS, "--kernel", "chosen", "--case"]
    run(*arguments, "mma:accum=hopper,shape=70x9,data=edges")
    assert "input: c[" in run(*arguments, "mma:accum=unit.l16.f24.p23,shape=70x9", status=1)


def test_a_model_file_may_be_saved_in_any_editor(tmp_path):
    path = tmp_path / "Chip.YAML"
    path.write_text("\ufeff# ours\n\n" + MODEL.upper(), newline="\r\n")
    assert "accum=unit.l16.f25.p23.e133," in mxcheck(
        "list", f"--case=gemm:accum={path},shape=1x1x1"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "of version 1"),
        ("bf16", "f16", "no unit for bf16"),
        ("l16", "l12", "chip.yaml:3: L must be a power of two"),
        (".p23", "", "needs .lN, .fN and .pN"),
        ("f25", "f99", "from 10 to 40"),
        ("e133", "up.down", "sets a parameter twice"),
        ("e133", "sideways", "no .sideways"),
        ("e133", "grouped", "has no instruction"),
        ("e133", "flushin", "loses values"),
        (MODEL, "", "has the keys"),
    ],
)
def test_a_bad_model_file_is_refused(tmp_path, old, new, message):
    path = tmp_path / "chip.yaml"
    path.write_text(MODEL.replace(old, new))
    assert message in mxcheck("list", f"--case=gemm:accum={path},shape=1x1x1", status=2)


def test_a_golden_file_cannot_lead_to_a_model_file(tmp_path):
    golden_of(tmp_path, "--case", "mma:accum=hopper,shape=2x2")
    (tmp_path / "chip.yaml").write_text(MODEL)
    with h5py.File(tmp_path / "golden.h5", "a") as file:
        file.attrs.clear()
        (group,) = file.values()
        group.attrs["case"] = f"mma:accum={tmp_path}/chip.yaml,shape=2x2"
    assert "cannot refer" in mxcheck("list", "--golden", tmp_path / "golden.h5", status=2)
