import json
import os
import re
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

import jsonschema
import numpy as np
import pytest
from support import (
    FAULTY,
    ROOT,
    e4m3_values,
    golden_of,
    mxcheck,
    normal,
    only_case,
    read_report,
    report,
    run,
    write_safetensors,
)


def test_loss_figures_match_numpy(tmp_path):
    case = ["--case", "cast:in=f32,axis=both,data=midpoints,shape=whole"]
    tensors = only_case(golden_of(tmp_path, *case))
    (result,) = report(tmp_path / "report", *case)["cases"]
    x = tensors["input/x"].astype(float)
    for suffix, axis in [("", 1), ("_col", 0)]:
        scale = np.repeat(2.0 ** (tensors[f"expected/scale{suffix}"].astype(int) - 127), 32, axis)
        values = e4m3_values(tensors[f"expected/data{suffix}"])
        gap = np.abs(values * scale - x)
        step = scale * 2.0 ** np.where(values, np.maximum(np.frexp(values)[1] - 4, -9), -9)
        bins = np.searchsorted([0, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 1], (gap / step).ravel())
        loss = result["quantization_loss"][f"data{suffix}"]
        assert list(loss["ulp_histogram"].values()) == np.bincount(bins, minlength=7).tolist()
        assert loss["sqnr_db"] == pytest.approx(10 * np.log10((x**2).sum() / (gap**2).sum()))
        assert loss["saturated_share"] == pytest.approx((np.abs(x) > 448 * scale).mean())
        assert loss["flushed_share"] == pytest.approx(((values == 0) & (x != 0)).mean())
        assert loss["saturated_share"] > 0
        assert loss["flushed_share"] > 0


def test_kernel_error_is_apart_from_loss(tmp_path):
    case = ["--plugin", FAULTY, "--case", "cast:shape=64x256", "--kernel"]
    (right,) = report(tmp_path, *case, "correct")["cases"]
    (wrong,) = report(tmp_path, *case, "ties_away", status=1)["cases"]
    assert right["quantization_loss"] == wrong["quantization_loss"]
    assert right["kernel_error"]["sqnr_db"] == "inf"
    assert 20 < wrong["kernel_error"]["sqnr_db"] < 50
    errors = wrong["kernel_error"]["outputs"]["data"]
    assert (
        errors["wrong"] == errors["ulp_histogram"]["1"] == 64 * 256 - errors["ulp_histogram"]["0"]
    )


def test_figures_do_not_depend_on_the_thread_count(tmp_path):
    losses = [
        report(
            tmp_path, "--case", "nvfp4_cast:shape=600x700", env={**os.environ, "OMP_NUM_THREADS": n}
        )
        for n in "13"
    ]
    assert losses[0]["cases"][0]["quantization_loss"] == losses[1]["cases"][0]["quantization_loss"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_the_three_reports_agree_and_keep_text_as_text(tmp_path):
    name = "</td><script>é & co"
    path = write_safetensors(tmp_path / "<u>.safetensors", {name: ("F32", normal(8, 64))})
    folder = tmp_path / "new/report"
    results = report(
        folder, "--plugin", FAULTY, "--input", path, "--case", "cast:rule=rceil", status=1
    )
    counts = results["counts"]
    assert not results["passed"]
    assert min(counts["pass"], counts["fail"], counts["error"], counts["unsupported"]) > 0

    junit = ET.parse(folder / "junit.xml").getroot()
    assert len(junit.findall(".//testcase")) == len(results["cases"])
    for tag, verdict in [("failure", "fail"), ("error", "error"), ("skipped", "unsupported")]:
        assert len(junit.findall(f".//{tag}")) == counts[verdict]
    assert "replay:" in junit.find(".//failure").text

    page = Page(folder / "index.html")
    assert f"FAIL: do not merge {counts['pass']} passed, {counts['fail']} failed" in page.text
    assert not {"script", "i", "u", "other"} & set(page.tags)
    for text in [name, "<i>it's", "<b>error</b>", "needs <other> hardware", "Flushed"]:
        assert text in page.text


def test_markdown_keeps_outside_text_in_code_spans(tmp_path):
    (tmp_path / "known.yaml").write_text(
        "failures: [{case: cast, kernel: ties_away, reason: '`` @all [x](y) <u>`'}]"
    )
    cases = ["--case", "cast:rule=rceil,shape=8x64", "--known-failures", tmp_path / "known.yaml"]
    run("--plugin", FAULTY, *cases, "--report", tmp_path, status=1)
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("### mxcheck: FAIL")
    outside = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", summary)
    for text in ["@all", "[x]", "<u>", "<other>", "--plugin"]:
        assert text in summary
        assert text not in outside


def test_the_json_follows_its_schema_and_reads_back_whole(tmp_path):
    report(tmp_path / "baseline", "--level", "L0")
    series = [f"--case=gemm:shape=8x8x{k}" for k in (64, 128, 256)]
    report(tmp_path / "products", *series, "--case", "stochastic_cast:shape=8x64")
    arguments = ["--plugin", FAULTY, "--case", "cast:rule=rceil,shape=8x64"]
    report(tmp_path / "faults", *arguments, "--baseline", tmp_path / "products", status=1)

    def closed(part):
        """No member may go undescribed."""
        return (
            {**part, "unevaluatedProperties": False}
            if "properties" in part and "version" not in part["properties"]
            else part
        )

    schema = json.loads((ROOT / "reports/report.schema.json").read_text(), object_hook=closed)
    for name, status in [("baseline", 0), ("products", 0), ("faults", 1)]:
        jsonschema.validate(read_report(tmp_path / name), schema)
        mxcheck("report", tmp_path / name, "--report", tmp_path / "again", status=status)
        for file in "report.json", "junit.xml", "summary.md", "index.html":
            assert (tmp_path / "again" / file).read_text() == (tmp_path / name / file).read_text()


def test_junit_records_the_run_and_its_digests(tmp_path):
    results = report(tmp_path, "--case", "cast:shape=4x32", "--seed", 9)
    junit = ET.parse(tmp_path / "junit.xml")
    properties = {item.get("name"): item.get("value") for item in junit.iter("property")}
    assert properties["seed"] == "9"
    assert re.fullmatch(r"MPFR [\d.]+\S*, HDF5 [\d.]+", properties["libraries"])
    assert (properties["device"], properties["driver"]) == (results["device"], results["driver"])
    assert results["kernels_digest"] in properties["digests"]
    assert results["cases"][0]["output_digest"] in junit.find(".//system-out").text


def test_the_map_shows_where_the_errors_lie(tmp_path):
    arguments = [
        "--plugin",
        FAULTY,
        "--kernel",
        "wrong_in_last_tile",
        "--case",
        "cast:shape=8x1024",
    ]
    (case,) = report(tmp_path, *arguments, status=1)["cases"]
    assert case["kernel_error"]["outputs"]["data"]["map"]["cells"] == [0xF0000000] * 8 + [0] * 24
    assert "M28 7h4v1h-4z" in (tmp_path / "index.html").read_text()


def test_a_run_that_checked_nothing_is_red_in_junit(tmp_path):
    run("--plugin", FAULTY, "--kernel", "declines", "--level", "L0", "--report", tmp_path, status=2)
    assert ET.parse(tmp_path / "junit.xml").find(".//error") is not None


def test_an_earlier_report_does_not_outlive_a_run_that_could_not_start(tmp_path):
    run("--case", "cast:shape=1x1", "--report", tmp_path)
    run("--golden", tmp_path / "absent.h5", "--report", tmp_path, status=2)
    assert not list(tmp_path.iterdir())


def test_an_unusable_report_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot write into" in run("--level", "L0", "--report", tmp_path / "file", status=2)
