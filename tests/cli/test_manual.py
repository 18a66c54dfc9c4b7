"""The manual's links, and the README's commands. test_install.py follows the tutorials."""

import re

import pytest
from pages import blocks_of
from support import ROOT, golden_of, only_case

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub("`[^`\n]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "a.md").write_text("# A, b\n[1](#a-b) [2](#c) [3](a.md#a-b) [4](b.md)\n")
    assert broken_links(tmp_path / "a.md") == ["#c", "b.md"]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_ci_runs_the_readmes_set_up():
    (block,) = (block for kind, block in blocks_of("README.md") if kind == "sh")
    script = (ROOT / ".ci/run").read_text()
    assert all(f" {line.split()[0]}" in script for line in block.splitlines())


def test_the_element_that_is_worked_through_has_that_enclosure(tmp_path):
    (tmp_path / "silu.yaml").write_text(
        """
        name: silu_mul
        inputs:
          x: {type: bf16, shape: [M, N], range: [1.5, 1.5]}
          y: {type: bf16, shape: [M, N], range: [0.75, 0.75]}
        outputs:
          z: {type: f32, value: x * sigmoid(x) * y}
        """
    )
    stored = only_case(
        golden_of(tmp_path, "--op", tmp_path / "silu.yaml", "--case=silu_mul:shape=1x1")
    )
    ends = (stored[f"{end}/z"].view("f4").item() for end in ("lower", "upper"))
    assert "{:.7f} to {:.7f}".format(*ends) in (ROOT / "docs/concepts.md").read_text()
