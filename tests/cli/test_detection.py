"""Faults that shipped in real kernels are caught, as the manual says."""

import subprocess

from support import BUILD, ROOT


def test_each_fault_on_the_cpu_is_caught_by_l1_and_the_table_is_current():
    done = subprocess.run([BUILD / "tests/detection", "cpu"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    manual = (ROOT / "docs/detection.md").read_text().splitlines()
    rows = [line for line in done.stdout.splitlines() if "| cpu |" in line]
    assert len(rows) == 32
    assert rows == [line for line in manual if "| cpu |" in line]
