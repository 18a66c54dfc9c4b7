"""The plug-in example and the Python package, installed and used outside the checkout."""

import os
import shutil
import subprocess
import sys

from support import BUILD, ROOT

USERS_TESTS = """
import mxcheck
import numpy as np
import pytest

def dequantize(data, scale):
    scales = mxcheck.decode(scale, "e8m0").repeat(32, axis=1)[:, : data.shape[1]]
    with np.errstate(over="ignore"):
        return (mxcheck.decode(data, "e4m3") * scales).astype(np.float32)

def test_right(conforms):
    assert "site-packages" in mxcheck.__file__
    conforms(dequantize, "dequantize:out=f32")

@pytest.mark.L0
@pytest.mark.L2
def test_wrong(conforms):
    conforms(lambda data, scale: -dequantize(data, scale), "dequantize:out=f32")
"""


def call(folder, *command, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, (done.stdout + done.stderr)[-3000:]
    return done.stdout


def test_the_plugin_example_builds_with_find_package(tmp_path):
    call(tmp_path, "cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    source = shutil.copytree(ROOT / "examples/plugin", tmp_path / "mine") / "my_cast.c"
    assert len(source.read_text().splitlines()) < 80
    call(tmp_path, "cmake", "-S", "mine", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    call(tmp_path, "cmake", "--build", "build")
    assert "PASS on the CPU" in call(tmp_path / "build", "ctest", "--verbose")

    source.write_text(source.read_text().replace("rintf", "roundf"))
    call(tmp_path, "cmake", "--build", "build", "--clean-first")
    assert "ties go away from zero" in call(tmp_path / "build", "ctest", "--verbose", status=8)


def test_the_python_package_installs_from_a_wheel(tmp_path):
    call(tmp_path, sys.executable, "-m", "venv", "--system-site-packages", "venv")
    python = tmp_path / "venv/bin/python"
    without_cuda = "--config-settings=cmake.define.MXCHECK_CUDA=OFF"
    call(tmp_path, python, "-m", "pip", "wheel", "--no-deps", without_cuda, ROOT)
    call(tmp_path, python, "-m", "pip", "install", *tmp_path.glob("mxcheck-*.whl"))
    assert "PASS" in call(tmp_path, "venv/bin/mxcheck", "run", "--device=cpu", "--level=L0")

    (tmp_path / "test_mine.py").write_text(USERS_TESTS)
    output = call(tmp_path, python, "-m", "pytest", "-m", "L0 or L1", "test_mine.py", status=1)
    assert "1 failed, 2 passed, 1 deselected" in output
    assert "test_wrong[L0]" in output
