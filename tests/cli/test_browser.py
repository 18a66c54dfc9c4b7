"""The HTML report, as headless Chromium lays it out."""

import html
import json
import re
import subprocess

from support import FAULTY, mxcheck, normal, report, write_safetensors

# Added to a copy of the page, which has no script of its own.
PROBE = """<script>
const seen = selector => [...document.querySelectorAll(selector)].filter(
    element => element.checkVisibility() && element.getBoundingClientRect().height > 0);
document.title = JSON.stringify({
    firstScreen: seen("h1, .next, li").filter(e => e.getBoundingClientRect().bottom < 700)
        .map(e => e.innerText),
    headings: seen("h2").map(e => e.innerText),
    tables: seen("table").map(
        table => [...table.rows].map(row => [...row.cells].map(e => e.innerText))),
    plots: seen("svg").filter(svg => svg.getBBox().height > 0).length,
    overflows: document.documentElement.scrollWidth > innerWidth,
    elements: document.querySelectorAll("*").length,
    height: document.body.scrollHeight,
    fetched: performance.getEntriesByType("resource").length,
    scripts: document.scripts.length - 1,
});
</script>"""


def rendered(folder):
    (folder / "probed.html").write_text((folder / "index.html").read_text() + PROBE)
    browser = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--window-size=1280,800",
    ]
    command = [*browser, f"--user-data-dir={folder}/profile", "--dump-dom", folder / "probed.html"]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom).group(1)))
    assert (page["scripts"], page["fetched"], page["overflows"]) == (0, 0, False)
    return page


def test_the_first_screen_has_the_verdict_the_device_and_what_was_not_tested(tmp_path):
    report(tmp_path, "--plugin", FAULTY, "--kernel", "nan_dropped", "--level", "L0", status=1)
    page = rendered(tmp_path)
    first = "\n".join(page["firstScreen"])
    for text in [
        "FAIL: do not merge",
        "Fix first: NaN or Inf invented or hidden: cast [nan_dropped]",
        "--kernel nan_dropped",
        "on the CPU",
        "row-wise only",
        "L1, L2, L3, L4",
        "no chosen kernel has: nvfp4_cast",
    ]:
        assert text in first
    assert {"Failures, the worst first", "Coverage", "Error distributions"} <= set(page["headings"])
    assert page["plots"] >= 2
    header, e4m3, *_ = page["tables"][0]
    assert "\u2717" in e4m3[header.index("nan_dropped\nfloor")]


def test_formats_and_rules_stand_side_by_side_for_each_tensor(tmp_path):
    tensors = {"<img src=x>": ("F32", normal(8, 64)), "b": ("F32", normal(4, 96) ** 3)}
    path = write_safetensors(tmp_path / "model.safetensors", tensors)
    cases = ["--case=cast", "--case=cast:rule=rceil", "--case=nvfp4_cast"]
    figures = [
        f"{case['quantization_loss']['data']['sqnr_db']:.1f}"
        for case in report(tmp_path, "--input", path, *cases)["cases"]
    ]
    assert rendered(tmp_path)["tables"][-1] == [
        ["", "e4m3\nrule=floor", "e4m3\nrule=rceil", "nvfp4"],
        ["<img src=x>", *figures[:3]],
        ["b", *figures[3:]],
    ]


def test_50000_cases_stay_usable(tmp_path):
    results = report(tmp_path, "--plugin", FAULTY, "--case", "cast:rule=rceil,shape=8x64", status=1)
    copies = 50_000 // len(results["cases"]) + 1
    results["counts"] = {verdict: count * copies for verdict, count in results["counts"].items()}
    results["cases"] = [
        {**case, "case": case["case"].replace("8x64", f"{copy}x64")}
        for copy in range(copies)
        for case in results["cases"]
    ]
    (tmp_path / "report.json").write_text(json.dumps(results))
    mxcheck("report", tmp_path, "--report", tmp_path, status=1)
    page = rendered(tmp_path)
    assert page["elements"] < 50_000
    assert page["height"] < 6000
    assert (tmp_path / "index.html").read_text().count(f"shape={copies - 1}x64") >= 30
    assert (tmp_path / "summary.md").stat().st_size < 65_536
