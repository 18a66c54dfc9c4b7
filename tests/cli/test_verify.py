"""Results that come back as files."""

import json
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from support import MXCHECK, ROOT, mxcheck, read_golden, write_safetensors

CASES = [
    "cast:fmt=e2m1,axis=both,scales=blocked,shape=33x70",
    "nvfp4_cast:shape=5x32",
    "dequantize:out=f16,shape=3x40",
    "gemm:scale=mx,shape=4x6x64",
    "proj_rope:shape=2x384x32",
]


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    path = tmp_path_factory.mktemp("verify") / "golden.h5"
    mxcheck("golden", "--out", path, *(f"--case={case}" for case in CASES))
    return path


def right_answers(golden):
    return {
        f"{case}/output/{name[9:]}": array
        for case, tensors in read_golden(golden).items()
        for name, array in tensors.items()
        if name.startswith("expected/")
    }


def key_of(answers, op, name):
    (key,) = (key for key in answers if key.startswith(f"{op}:") and key.endswith(f"/{name}"))
    return key


def write_hdf5(path, answers, **options):
    with h5py.File(path, "w") as file:
        for name, array in answers.items():
            file.create_dataset(name, data=array, **options)
    return path


def test_the_manuals_script_goes_from_golden_file_to_verdict(tmp_path):
    manual = (ROOT / "docs/golden.md").read_text()
    script = ROOT / "examples/dequantize_by_file.py"
    assert f"```python\n{script.read_text()}```" in manual
    assert len(script.read_text().splitlines()) <= 25
    commands = re.search(r"```sh\n(.*?)```", manual, re.S).group(1)
    commands = commands.replace("mxcheck ", f"{MXCHECK} ").replace(
        "python3 ", f"{sys.executable} {ROOT}/"
    )
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True)
    counts = json.loads((tmp_path / "report/report.json").read_text())["counts"]
    assert counts["pass"] == sum(counts.values()) > 0


def test_every_case_of_l0_can_be_answered(tmp_path):
    results = shutil.copy(ROOT / "golden/L0.h5", tmp_path / "results.h5")
    with h5py.File(results, "r+") as file:
        for group in file.values():
            group.copy("expected", "output")
        count = len(file)
    # What a file expects of a stochastic cast is the nearest code, which no kernel may always give.
    output = mxcheck("verify", ROOT / "golden/L0.h5", results, status=1)
    assert f" {count - 2} passed, 2 failed" in output
    assert output.count("FAIL stochastic_") == 2


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (np.asfortranarray, {"compression": "gzip", "shuffle": True, "chunks": True}),
        (np.asarray, {"compression": "lzf", "shuffle": True, "fletcher32": True}),
        (lambda array: array.astype(array.dtype.newbyteorder(">")), {"fletcher32": True}),
        (lambda array: array.view(f"i{array.itemsize}"), {}),
        (lambda array: array.view(np.float16) if array.itemsize == 2 else array, {}),
        (lambda array: array.reshape(2, 2, -1) if array.shape == (2, 384) else array, {}),
    ],
)
def test_hdf5_as_h5py_writes_it(tmp_path, golden, change, options):
    answers = {name: change(array) for name, array in right_answers(golden).items()}
    assert "5 passed" in mxcheck(
        "verify", golden, write_hdf5(tmp_path / "r.h5", answers, **options)
    )


@pytest.mark.parametrize("as_string", [str, np.bytes_])
def test_groups_can_name_their_case_in_an_attribute(tmp_path, golden, as_string):
    path = write_hdf5(tmp_path / "r.h5", right_answers(golden))
    with h5py.File(path, "r+") as file:
        for number, name in enumerate(list(file)):
            file[name].attrs["case"] = as_string(name)
            file.move(name, f"case {number}")
    assert "5 passed" in mxcheck("verify", golden, path)


def test_safetensors(tmp_path, golden):
    types = {1: "I8", 2: "F16", 4: "F32"}
    tensors = {
        name: (types[array.itemsize], array) for name, array in right_answers(golden).items()
    }
    assert "5 passed" in mxcheck("verify", golden, write_safetensors(tmp_path / "r.st", tensors))


def off_by_one(array):
    changed = array.copy()
    changed.flat[-1] = changed.flat[-1] + 1
    return changed


@pytest.mark.parametrize(
    ("op", "name", "change", "evidence"),
    [
        ("cast", "data_col", off_by_one, "data_col[32,69]"),
        ("nvfp4_cast", "amax", off_by_one, "amax[0]"),
        ("gemm", "d", off_by_one, "d[3,5]"),
        ("proj_rope", "scale_col", off_by_one, "scale_col[0,383]"),
        ("cast", "scale", None, "output/scale is missing"),
        ("gemm", "d", None, "the results have nothing for this case"),
        ("gemm", "d", np.transpose, "output/d: it is 6x4, but should be 4x6"),
        ("gemm", "d", np.ravel, "output/d: it is 24, but should be 4x6"),
        ("cast", "scale", lambda array: array[1:], "output/scale: it has 511 elements"),
        ("gemm", "d", np.float64, "output/d: it is 8-byte float, not f32"),
        ("dequantize", "y", np.int32, "output/y: it is 4-byte integer, not f16"),
    ],
)
def test_a_wrong_missing_or_misshapen_result_is_named(tmp_path, golden, op, name, change, evidence):
    answers = right_answers(golden)
    key = key_of(answers, op, name)
    array = answers.pop(key)
    if change:
        answers[key] = change(array)
    output = mxcheck("verify", golden, write_hdf5(tmp_path / "it's.h5", answers), status=1)
    assert evidence in output
    assert "4 passed, 1 failed" in output
    again = subprocess.run(
        re.search("replay: (.*)", output).group(1), shell=True, capture_output=True
    )
    assert b"0 passed, 1 failed" in again.stdout


def test_extra_results_never_pass(tmp_path, golden):
    answers = right_answers(golden)
    for extra, status, evidence in [
        (key_of(answers, "gemm", "d") + "2", 1, "output/d2 is extra"),
        ("gemm:shape=1x1x1/output/d", 2, "such as gemm:shape=1x1x1/output/d"),
        ("notes", 2, "such as notes"),
    ]:
        path = write_hdf5(tmp_path / "r.h5", answers | {extra: np.zeros(1)})
        assert evidence in mxcheck("verify", golden, path, status=status)


def test_the_golden_file_is_no_answer_to_itself(golden):
    assert "0 passed, 5 failed" in mxcheck("verify", golden, golden, status=1)


@pytest.mark.parametrize(("made_by", "status"), [("hopper-p128-s2", 0), ("ada", 1)])
def test_a_search_fits_the_results(tmp_path, made_by, status):
    for accum in (made_by, "hopper-search"):
        mxcheck(
            "golden",
            "--out",
            tmp_path / f"{accum}.h5",
            "--case",
            f"gemm:a=e4m3,accum={accum},shape=8x8x640",
        )
    answers = {
        name.replace(made_by, "hopper-search"): array
        for name, array in right_answers(tmp_path / f"{made_by}.h5").items()
    }
    mxcheck(
        "verify",
        tmp_path / "hopper-search.h5",
        write_hdf5(tmp_path / "r.h5", answers),
        status=status,
    )


def export(golden, folder, *arguments):
    mxcheck("export", golden, "--out", folder, *arguments)
    cases = json.loads((folder / "manifest.json").read_text())["cases"]
    for case in cases:
        for expected, output in zip(case["expected"], case["output"], strict=True):
            shutil.copy(folder / expected["file"], folder / output["file"])
    return cases


@pytest.mark.parametrize("encoding", ["raw", "hex"])
def test_an_export_holds_the_golden_bits_and_takes_results(tmp_path, golden, encoding):
    stored = read_golden(golden)
    for case in export(golden, tmp_path / "out", "--format", encoding):
        found = {}
        for part in ("input", "expected", "lower", "upper"):
            for tensor in case.get(part, []):
                path, unit = tmp_path / "out" / tensor["file"], f"<u{tensor['unit_bits'] // 8}"
                words = (
                    np.fromfile(path, unit)
                    if encoding == "raw"
                    else np.array([int(word, 16) for word in path.read_text().split()], unit)
                )
                found[f"{part}/{tensor['name']}"] = (tuple(tensor["shape"]), words.tobytes())
        assert found == {name: (a.shape, a.tobytes()) for name, a in stored[case["case"]].items()}
    assert "5 passed" in mxcheck("verify", golden, tmp_path / "out")
    assert "is not empty" in mxcheck("export", golden, "--out", tmp_path / "out", status=2)


def backwards(words):
    return "".join(f"@{address:x} {word}\n" for address, word in reversed(list(enumerate(words))))


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        (lambda words: "\ufeff// 0x00000000\r\n" + "\r\n\r\n".join(words).upper(), None),
        (
            lambda words: "/* a\nb */" + " /**/ ".join(f"{word[:4]}_{word[4:]}" for word in words),
            None,
        ),
        (backwards, None),
        (lambda words: "\n".join(words[1:]), "it has 23 words, but should have 24"),
        (lambda words: "\n".join([*words, "0"]), "line 25: there are more words"),
        (lambda words: "\n".join([words[0], "@0", *words[1:]]), "line 3: address 0 is given twice"),
        (lambda words: "\n".join([*words[1:], "xxxxxxxx"]), "line 24: 'xxxxxxxx' has unknown bits"),
        (lambda words: "\n".join(["100000000", *words[1:]]), "does not fit in 32 bits"),
        (lambda words: ",".join(words), "is not a hexadecimal word"),
    ],
)
def test_hex_as_simulators_write_it(tmp_path, golden, text, evidence):
    (case,) = export(golden, tmp_path, "--format", "hex", "--case", "gemm")
    path = tmp_path / case["output"][0]["file"]
    path.write_bytes(text(path.read_text().split()).encode())
    output = mxcheck("verify", golden, tmp_path, "--case", "gemm", status=1 if evidence else 0)
    assert (evidence or "1 passed") in output


def test_a_folder_takes_npy_but_only_one_form_of_each_output(tmp_path, golden):
    (case,) = export(golden, tmp_path, "--case", "gemm")
    raw = tmp_path / case["output"][0]["file"]
    np.save(
        raw.with_suffix(".npy"),
        np.asfortranarray(np.fromfile(raw, "<f4").reshape(4, 6).astype(">f4")),
    )
    arguments = ["verify", "--case", "gemm", golden, tmp_path]
    assert "output/d is given twice" in mxcheck(*arguments, status=1)
    short = raw.read_bytes()[1:]
    raw.unlink()
    assert "1 passed" in mxcheck(*arguments)
    raw.with_suffix(".npy").unlink()
    raw.write_bytes(short)
    assert "it has 95 bytes, but should have 96" in mxcheck(*arguments, status=1)


def test_usage(tmp_path, golden):
    assert "needs GOLDEN.h5 and RESULTS" in mxcheck("verify", golden, status=2)
    assert "manifest.json" in mxcheck("verify", golden, tmp_path, status=2)
    assert "choose from raw|hex" in mxcheck("export", golden, "--format", "he", status=2)
