"""Known failures keep running, and have to keep failing."""

import xml.etree.ElementTree as ET

import pytest
from support import BUILD, FAULTY, read_report, run

CASES = ["--case", "cast:data=midpoints,shape=whole", "--case", "cast:data=ones,shape=4x32"]
TIES = "case: cast:data=midpoints, reason: <b>ties</b> are known"


def run_with(folder, text, status, kernel="ties_away", encoding="utf-8"):
    (folder / "known.yaml").write_text(text, encoding=encoding, newline="\r\n")
    arguments = ["--plugin", FAULTY, "--kernel", kernel, *CASES, "--report", folder]
    return run(*arguments, "--known-failures", folder / "known.yaml", status=status)


def test_a_listed_failure_runs_and_is_expected(tmp_path):
    output = run_with(tmp_path, f"failures: [{{{TIES}}}]", 0)
    assert "expected failure (1): <b>ties</b> are known" in output
    listed, other = read_report(tmp_path)["cases"]
    assert (listed["verdict"], other["verdict"]) == ("expected_failure", "pass")
    assert listed["kernel_error"]["outputs"]["data"]["wrong"] > 0
    skipped = ET.parse(tmp_path / "junit.xml").find(".//skipped")
    assert skipped.get("message") == "expected failure: <b>ties</b> are known"
    assert "&lt;b&gt;ties" in (tmp_path / "index.html").read_text()


def test_an_unexpected_pass_fails(tmp_path):
    assert "unexpected pass" in run_with(tmp_path, f"failures: [{{{TIES}}}]", 1, kernel="correct")
    assert "unexpected pass" in run_with(tmp_path, "failures: [{case: cast, reason: all}]", 1)


@pytest.mark.parametrize(
    ("terms", "status"),
    [
        ("kernel: TIES_AWAY, device: cpu, cause: [NaN, ties go away]", 0),
        ("kernel: another", 1),
        ("device: H100", 1),
        ("cause: NaN dropped", 1),
        ("verdict: error", 1),
    ],
)
def test_an_entry_excuses_only_what_it_describes(tmp_path, terms, status):
    run_with(tmp_path, f"failures: [{{{TIES}, {terms}}}]", status)


@pytest.mark.parametrize(("terms", "status"), [("", 1), (", verdict: error, cause: crashed", 0)])
def test_a_crash_is_excused_only_as_an_error(tmp_path, terms, status):
    (tmp_path / "known.yaml").write_text(f"failures: [{{case: cast:shape=5x32, reason: r{terms}}}]")
    arguments = ["--plugin", BUILD / "tests/libunruly.so", "--kernel", "crashes"]
    run(
        *arguments,
        "--case",
        "cast:shape=5x32",
        "--case",
        "cast:shape=4x32",
        "--known-failures",
        tmp_path / "known.yaml",
        status=status,
    )


def test_a_file_as_people_write_it(tmp_path):
    text = "# ours\n\nFailures:\n  - Reason: |\n      two\n      lines\n"
    text += "    Case:\n      - CAST:data=midpoints,fmt=e4m3\n      - gemm\n"
    assert "(1): two lines\n" in run_with(tmp_path, text, 0, encoding="utf-8-sig")


@pytest.mark.parametrize("text", ["", "# none\n", "failures:\n", "failures: []\n"])
def test_an_empty_file_excuses_nothing(tmp_path, text):
    run_with(tmp_path, text, 1)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{case: cast}", "needs a reason"),
        ("{case: cast, reason: ' '}", "not empty"),
        ("{reason: r}", "needs a case"),
        ("{case: 'cast:fmt=e9m9', reason: r}", "fmt cannot be 'e9m9'"),
        ("{case: cast, reason: r, kernal: k}", "no key 'kernal'"),
        ("{case: cast:fmt=e4m3,rule=floor, reason: r}", "no key 'rule=floor'"),
        ("{case: cast, reason: r, verdict: pass}", "choose from fail, error"),
        ("cast", "is a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, entry, cause):
    output = run_with(tmp_path, f"failures:\n  - {entry}\n", 2)
    assert "known.yaml:2: " in output
    assert cause in output
