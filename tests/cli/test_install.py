"""The packages, the plug-in example and the wheel, installed and used outside the checkout."""

import json
import os
import re
import shutil
import subprocess

import pytest
from pages import follow
from support import BUILD, NIGHTLY, ROOT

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
    conforms(lambda data, scale: -dequantize(data, scale), "dequantize:out=f32", fail_fast=True)
"""


USERS_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(mine C)
find_package(mxcheck REQUIRED COMPONENTS kernels)
add_executable(mine mine.c)
target_link_libraries(mine PRIVATE mxcheck::kernels mxcheck::runner)
"""

USERS_PARENT_PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(mine C)
add_subdirectory("{ROOT}" mxcheck)
add_executable(mine mine.c)
target_link_libraries(mine PRIVATE mxcheck::kernels)
"""

USERS_PROGRAM = r"""
#include <mxcheck/kernels.h>
#include <mxcheck/runner.h>
#include <stdio.h>

int main(void) {
    float x = 1.5F;
    uint8_t code, scale;
    const mxc_quantized out = {{&code, MXC_E4M3, 1, 1, 1, 1}, {&scale, MXC_E8M0, 1, 1, 1, 1}};
    mxc_cpu_cast(&(mxc_tensor){&x, MXC_F32, 1, 1, 1, 1}, MXC_FLOOR, MXC_DEFAULT, &out, NULL);
    printf("%g\n", mxc_format_values("e4m3")[code] * mxc_format_values("e8m0")[scale]);
}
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
    project = source.with_name("CMakeLists.txt")
    project.write_text(project.read_text().replace("--level L1", "--level L1 --fail-fast"))
    call(tmp_path, "cmake", "-S", "mine", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    call(tmp_path, "cmake", "--build", "build")
    assert "PASS on the CPU" in call(tmp_path / "build", "ctest", "--verbose")

    source.write_text(source.read_text().replace("rintf", "roundf"))
    call(tmp_path, "cmake", "--build", "build", "--clean-first")
    assert "ties go away from zero" in call(tmp_path / "build", "ctest", "--verbose", status=8)


@pytest.mark.parametrize("kernels_only", ["ON", "OFF"])
def test_add_subdirectory_leaves_the_parents_settings_alone(tmp_path, kernels_only):
    (tmp_path / "CMakeLists.txt").write_text(USERS_PARENT_PROJECT)
    (tmp_path / "mine.c").write_text(USERS_PROGRAM)
    options = ["-DMXCHECK_CUDA=OFF", f"-DMXCHECK_KERNELS_ONLY={kernels_only}"]
    call(
        tmp_path, "cmake", "-S", ".", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options
    )
    cache = (tmp_path / "build/CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert not re.search("^(CPACK_|CTEST_RESOURCE)", cache, re.MULTILINE)
    for source in json.loads((tmp_path / "build/compile_commands.json").read_text()):
        assert "-DNDEBUG" not in source["command"]
        assert (" -O3" in source["command"]) != source["file"].endswith("/mine.c")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    call(folder, "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (deb,), (tarball,) = folder.glob("mxcheck_*.deb"), folder.glob("mxcheck-*.tar.gz")
    assert "libmpfr" in call(folder, "dpkg-deb", "--field", deb, "Depends")
    call(folder, "dpkg-deb", "--extract", deb, "deb")
    call(
        folder, "tar", "--extract", "--file", tarball, "--one-top-level=tar", "--strip-components=1"
    )
    return {"deb": folder / "deb/usr", "tar": folder / "tar"}


@pytest.mark.parametrize("kind", ["deb", "tar"])
def test_a_package_passes_l0_with_the_checkout_gone(tmp_path, packages, kind):
    prefix = packages[kind]
    script = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && "$@"'
    hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-", BUILD, ROOT]
    command = [prefix / "bin/mxcheck", "run", "--device=cpu", "--level=L0", "--report=report"]
    assert "PASS on the CPU" in call(tmp_path, *hidden, *command)
    assert "Coverage" in (tmp_path / "report/index.html").read_text()

    for name in "suites/L4.yaml", "report.schema.json":
        assert (prefix / "share/mxcheck" / name).is_file()
    manual = (prefix / "share/man/man1/mxcheck.1").read_text()
    for option in re.findall(r"^  --(\S+)", call(tmp_path, command[0], "--help"), re.MULTILINE):
        assert f".B \\-\\-{option}" in manual


def test_the_packaged_libraries_link(tmp_path, packages):
    (tmp_path / "CMakeLists.txt").write_text(USERS_PROJECT)
    (tmp_path / "mine.c").write_text(USERS_PROGRAM)
    call(tmp_path, "cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={packages['tar']}")
    call(tmp_path, "cmake", "--build", "build")
    assert call(tmp_path, "build/mine") == "1.5\n"


LOADED = """
import mxcheck, re
mxcheck.reference("cast:shape=4x32")
maps = open("/proc/self/maps").read()
print(*set(re.findall(r"/.*/lib(?:hdf5|mpfr|gmp|xml2|yaml|jansson|cu).*", maps)))
"""


def test_the_wheel_takes_a_reader_through_the_tutorials(tmp_path):
    # Only the night has time to compile the CUDA kernels again.
    settings = "" if NIGHTLY else "MXCHECK_CUDA=OFF;CMAKE_C_FLAGS_RELEASE=-O1"
    has_nvcc = shutil.which("nvcc") is not None
    pages = ["docs/tutorial.md", *["docs/tutorial-cuda.md"] * has_nvcc]
    ran = follow(
        pages,
        tmp_path,
        lambda command: bool(re.match("mxcheck (run|hunt) --plugin", command)),  # see test_gpu.py
        PYTHONPATH="",
        SKBUILD_CMAKE_DEFINE=settings,
        WHEEL_BUILD=str(tmp_path / "build"),
    )
    assert ran >= 9

    (wheel,) = tmp_path.glob("dist/mxcheck-*-manylinux*.whl")
    assert wheel.stat().st_size < 60e6
    (packages,) = tmp_path.glob("tutorial/lib/*/site-packages")
    assert (packages / "mxcheck/libmxcheck_ops.so").is_file()
    (notices,) = packages.glob("mxcheck-*/licenses/bundled")
    assert "Lesser General Public" in (notices / "libmpfr6.txt").read_text()
    python = tmp_path / "tutorial/bin/python"
    loaded = call(tmp_path, python, "-c", LOADED).split()
    assert any("libmpfr" in path for path in loaded)
    assert all(path.startswith(str(packages)) for path in loaded), loaded

    (tmp_path / "test_mine.py").write_text(USERS_TESTS)
    output = call(tmp_path, python, "-m", "pytest", "-m", "L0 or L1", "test_mine.py", status=1)
    assert "1 failed, 2 passed, 1 deselected" in output
    assert "test_wrong[L0]" in output
