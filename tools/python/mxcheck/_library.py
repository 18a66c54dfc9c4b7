"""The C libraries, with the types that their headers give each function."""

import ctypes
import functools
import operator
import os
import signal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from . import _bindings as c

PathName = str | os.PathLike[str]


class UsageError(Exception):
    """A case, a level or a file that mxcheck cannot use."""


def by_name(enum: dict[str, int]) -> dict[str, int]:
    """With MXC_E4M3 as "e4m3"."""
    return {name.removeprefix("MXC_").lower(): value for name, value in enum.items()}


FORMATS = {name: value for name, value in by_name(c.mxc_format).items() if name != "format_count"}
FORMAT_NAMES = {value: name for name, value in FORMATS.items()}


def unit_bytes(format: str) -> int:
    return {"f32": 4, "bf16": 2, "f16": 2, "int32": 4, "int64": 8}.get(format, 1)


def load(name: str) -> ctypes.CDLL:
    """Each library has only some of the headers' functions."""
    loaded = ctypes.CDLL(str(Path(__file__).with_name(name)))
    for function_name, (result, *parameters) in c.FUNCTIONS.items():
        function = getattr(loaded, function_name, None)
        if function is not None:
            function.restype, function.argtypes = result, parameters
    return loaded


@functools.cache
def library() -> ctypes.CDLL:
    # OpenMP reads this as it loads. Idle threads would else spin on a kernel's cores.
    if "GOMP_SPINCOUNT" in os.environ or "OMP_WAIT_POLICY" in os.environ:
        return load("libmxcheck_runner.so")
    os.environ["GOMP_SPINCOUNT"] = "2000"
    try:
        return load("libmxcheck_runner.so")
    finally:
        del os.environ["GOMP_SPINCOUNT"]


def callbacks(struct: Any, **functions: Any) -> dict[str, Any]:
    """Each function, unless it is None, as the type of the struct's member of its name."""
    types = dict(struct._fields_)
    return {name: types[name](each) for name, each in functions.items() if each is not None}


def encoded(text: PathName | None) -> bytes | None:
    return None if text is None else os.fsencode(text)


def texts(items: Iterable[PathName]) -> Any:
    words = list(map(os.fsencode, items))
    return c.mxc_texts((ctypes.c_char_p * len(words))(*words), len(words))


def c_seed(seed: int) -> int:
    """ctypes would wrap a seed that does not fit; this makes it one that the library refuses."""
    return seed if 0 <= operator.index(seed) < 2**63 else 2**63


def call_or_raise(function: Any, *arguments: object) -> Any:
    """For a function whose last parameter is an mxc_error, and whose result is then false."""
    why = c.mxc_error()
    result = function(*arguments, why)
    if not result:
        raise UsageError(why.text.decode(errors="replace"))
    return result


def take_summary(result: Any) -> str:
    """Frees it."""
    summary = ctypes.c_char_p.from_buffer(result, c.mxc_result.summary.offset)
    text = (summary.value or b"").decode(errors="replace")
    library().mxc_free(summary)
    return text


def get_include() -> str:
    """The folder to give a plug-in's compiler, with -I."""
    return str(Path(__file__).with_name("include"))


def command_line() -> NoReturn:
    # Python ignores this signal, and a program that it starts would go on doing so.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("mxcheck"), ["mxcheck", *sys.argv[1:]])
