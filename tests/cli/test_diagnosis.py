"""A failure is explained, or only located; it shrinks; and a kernel's habits can be read off."""

import subprocess

import pytest
from support import FAULTY, FAULTY_GEMM, mxcheck, report, run


def findings(folder, kernel, case, plugin=FAULTY):
    arguments = ["--plugin", plugin, "--kernel", kernel, "--case", case]
    (result,) = report(folder, *arguments, status=1)["cases"]
    return result["diagnosis"]


def shrunk_shape(finding):
    shape = finding["shrunk"]["case"].split("shape=")[1].split(",")[0]
    return [int(size) for size in shape.split("x")]


def replays_as_a_failure(finding):
    again = subprocess.run(finding["shrunk"]["replay"], shell=True, capture_output=True, text=True)
    return again.returncode == 1 and "0 passed, 1 failed" in again.stdout


@pytest.mark.parametrize(
    ("kernel", "keys", "cause"),
    [
        ("floor_rule", "rule=rceil,data=varied", "matches rule=floor"),
        ("ties_away", "data=varied", "ties go away from zero"),
        ("truncates", "data=varied", "elements are truncated"),
        ("swapped_nibbles", "fmt=e2m1", "nibbles swapped"),
        ("multiplier_at_byte_0", "data=subnormals", "multiplier wrong at scale byte 0"),
        ("nan_dropped", "data=specials", "NaN dropped"),
        ("flushes_subnormals", "data=subnormals", "subnormal inputs are flushed"),
        ("float_log2", "in=f32,rule=rceil,data=boundaries", "scale one too low just above"),
    ],
)
def test_a_known_fault_is_named_and_shrunk_to_one_block(tmp_path, kernel, keys, cause):
    (finding,) = findings(tmp_path, kernel, f"cast:{keys},shape=64x256")
    assert finding["is_cause"]
    assert cause in finding["text"]
    assert shrunk_shape(finding) == [1, 32]
    assert replays_as_a_failure(finding)
    run("--golden", finding["shrunk"]["file"])


def test_transposed_scales_need_more_than_one_block(tmp_path):
    (finding,) = findings(tmp_path, "transposed_scales", "cast:data=varied,shape=64x256")
    assert finding["text"] == "scales transposed"
    assert shrunk_shape(finding) == [2, 33]
    assert replays_as_a_failure(finding)


@pytest.mark.parametrize(
    ("kernel", "place"),
    [("ties_away_in_lane_29", "column 29 of every 32"), ("wrong_in_last_tile", "the last tile")],
)
def test_a_cause_that_explains_only_a_part_is_not_named(tmp_path, kernel, place):
    (finding,) = findings(tmp_path, kernel, "cast:data=varied,shape=256x400")
    assert not finding["is_cause"]
    assert place in finding["text"]
    assert "ties" not in finding["text"]
    assert replays_as_a_failure(finding)


def test_a_product_shrinks_too(tmp_path):
    case = "gemm:a=bf16,data=exact,shape=64x48x4096"
    (finding,) = findings(tmp_path, "drops_one_product", case, FAULTY_GEMM)
    rows, cols, depth = shrunk_shape(finding)
    assert rows * cols < 64 * 48 / 4
    assert 3000 < depth <= 3032
    assert replays_as_a_failure(finding)


def test_a_passing_run_removes_earlier_failures(tmp_path):
    findings(tmp_path, "ties_away", "cast:data=varied,shape=64x256")
    assert list(tmp_path.glob("failure-*.h5"))
    report(tmp_path, "--case", "cast:shape=4x32")
    assert not list(tmp_path.glob("failure-*.h5"))


@pytest.mark.parametrize(
    ("kernel", "keys", "habit"),
    [
        ("correct", "rule=even", "rule: even\n  ties: to even\n  NaN: scale 0xff"),
        ("floor_rule", "rule=rceil", "rule: floor"),
        ("ties_away", "fmt=e2m1", "ties: away from zero"),
        ("truncates", "fmt=e4m3", "ties: none"),
        ("nan_dropped", "fmt=e4m3", "NaN: scale 0x77"),
        ("loses_minus_zero", "fmt=e4m3", "-0 beside it 0x00"),
    ],
)
def test_habits(kernel, keys, habit):
    assert habit in mxcheck("habits", "--plugin", FAULTY, "--kernel", kernel, f"--case=cast:{keys}")
