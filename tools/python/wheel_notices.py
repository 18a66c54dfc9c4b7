"""Adds the notices of the libraries that an unpacked wheel bundles. tools/wheel runs it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

INTRODUCTION = """\
This wheel holds unmodified copies of these libraries, from {system}. Each has its
copyright file here, and the licences that those refer to are under common-licenses.
`apt-get source PACKAGE=VERSION` on that system gives the source of each. The shared ones are in
mxcheck.libs, where you may replace them with your own builds.

"""
# Its headers are compiled in.
HEADER_PACKAGES = {"librandom123-dev"}


def output(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def package_of(library: Path) -> str:
    """auditwheel puts a digest into the name of each copy."""
    name = re.sub(r"-[0-9a-f]{8}(?=[.-])", "", library.name)
    return output("dpkg-query", "--search", f"*/{name}").partition(":")[0]


def main(wheel: Path, build: Path) -> None:
    (metadata,) = wheel.glob("*.dist-info")
    folder = metadata / "licenses/bundled"
    (folder / "common-licenses").mkdir(parents=True)
    system = output("sh", "-c", '. /etc/os-release && printf %s "$PRETTY_NAME"')
    index = INTRODUCTION.format(system=system)
    for package in sorted({*map(package_of, wheel.glob("mxcheck.libs/*")), *HEADER_PACKAGES}):
        notice = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / f"{package}.txt").write_text(notice)
        for licence in Path("/usr/share/common-licenses").iterdir():
            if str(licence) in notice:
                shutil.copy(licence, folder / "common-licenses")
        source = output("dpkg-query", "--show", "-f${source:Package}=${source:Version}", package)
        index += f"{package}: {source}\n"
    if "MXCHECK_CUDA:BOOL=ON" in (build / "CMakeCache.txt").read_text():
        index += (
            "\nIt also holds NVIDIA's CUDA runtime, statically linked, which is distributable\n"
            "under https://docs.nvidia.com/cuda/eula/. Copyright NVIDIA Corporation.\n"
        )
    (folder / "README.txt").write_text(index)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
