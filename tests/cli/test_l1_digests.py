"""A released case keeps its text, its inputs and its expected outputs."""

import gzip

from support import NIGHTLY, ROOT, mxcheck

COMMITTED = (ROOT / "golden/L1.digests").read_text().splitlines()
REGENERATE = "if the change is meant, run tools/update-golden and commit the result"


def test_the_committed_cases_are_those_of_l1():
    listed = [word for word in mxcheck("list", "--only", "L1").split() if "shape=" in word]
    assert sorted(listed) == sorted(line.split()[2] for line in COMMITTED), REGENERATE


def changed(lines, folder):
    """Those of the lines that today's golden file does not give."""
    mxcheck("golden", *(f"--case={line.split()[2]}" for line in lines), "--out", folder / "L1.h5")
    made = mxcheck("list", "--golden", folder / "L1.h5", "--digests").splitlines()
    (folder / "L1.h5").unlink()
    return sorted(set(lines) - set(made))


def test_their_digests_are_current(tmp_path):
    # A prime step, so that the sample keeps clear of the sweeps' own periods.
    assert changed(COMMITTED[:: 3 if NIGHTLY else 101], tmp_path)[:5] == [], REGENERATE


def test_the_cases_of_release_0_1_0_have_their_digests(tmp_path):
    lines = (
        gzip.decompress((ROOT / "tests/released/L1.digests.gz").read_bytes()).decode().splitlines()
    )
    assert changed(lines[:: 1 if NIGHTLY else 7], tmp_path)[:5] == []
