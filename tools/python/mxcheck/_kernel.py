"""A Python callable behind the plug-in ABI."""

import contextlib
import ctypes
import inspect
import os
import re
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ._arrays import Layout, arrays_for
from ._library import DECLINED, Call, Kernel, TextFunction, library, run_command

UNGUARDED = "memory checks not run: it allocates its own outputs"


class Unsupported(Exception):
    """Raised by a kernel to decline a case, with the reason."""


@dataclass(frozen=True)
class Case:
    """One case. `case["rule"]` is a key's value."""

    text: str
    op: str
    keys: dict[str, str]
    shape: tuple[int, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def __getitem__(self, key: str) -> str:
        return self.keys[key]


def _case_of(call: Call) -> Case:
    keys = {key.name.decode(): key.value.decode() for key in call.keys[: call.key_count]}
    shape = tuple(call.shape)[: 3 if re.search(rb"shape=\d+x\d+x", call.text) else 2]
    inputs = tuple(argument.name.decode() for argument in call.inputs[: call.input_count])
    outputs = tuple(argument.name.decode() for argument in call.outputs[: call.output_count])
    return Case(call.text.decode(), call.op.decode(), keys, shape, inputs, outputs)


def _refusal(call: Call) -> str | None:
    if _case_of(call)["launch"] == "graph":
        return "PyTorch's allocator works only under a graph capture of its own"
    return None


def _parameters(fn: Callable[..., Any]) -> set[str]:
    try:
        return set(inspect.signature(fn).parameters)
    except ValueError:  # a built-in with no signature
        return set()


class PythonKernel:
    def __init__(self, fn: Callable[..., Any], op: str, framework: str, device: str) -> None:
        self.fn = fn
        self.arrays = arrays_for(framework, device)
        self.parameters = _parameters(fn)
        self.fatal: BaseException | None = None
        self.reply = ctypes.create_string_buffer(0)
        self.kernel = Kernel(
            name=getattr(fn, "__name__", type(fn).__name__).encode(),
            op=op.encode(),
            device=device == "cuda",
            supports=TextFunction(lambda call: self._reply(_refusal(call.contents))),
            run=TextFunction(lambda call: self._reply(self._run(call.contents))),
            path=TextFunction(lambda _: self._reply(None if self.is_guarded else UNGUARDED)),
        )

    @property
    def is_guarded(self) -> bool:
        return "out" in self.parameters

    def _reply(self, text: str | None) -> int | None:
        self.reply = ctypes.create_string_buffer((text or "").encode(errors="replace"))
        return None if text is None else ctypes.addressof(self.reply)

    def _call(self, call: Call) -> None:
        inputs = [self.arrays.view(Layout.of(a)) for a in call.inputs[: call.input_count]]
        outputs = [Layout.of(argument) for argument in call.outputs[: call.output_count]]
        named: dict[str, object] = {"case": _case_of(call)} if "case" in self.parameters else {}
        if self.is_guarded:
            self.fn(*inputs, **named, out=tuple(map(self.arrays.view, outputs)))
            return
        returned = self.fn(*inputs, **named)
        results = returned if isinstance(returned, tuple | list) else [returned]
        if returned is None or len(results) != len(outputs):
            raise ValueError(f"it must return {', '.join(output.name for output in outputs)}")
        for output, result in zip(outputs, results, strict=True):
            self.arrays.store(output, result)

    def _run(self, call: Call) -> str | None:
        """No exception may cross the C library."""
        try:
            with self.arrays.on_stream(call.stream):
                self._call(call)
        except Unsupported as reason:
            return f"{DECLINED}{reason}"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = " ".join(str(error).split())
            return f"{type(error).__name__}: {message} ({frame.filename}:{frame.lineno})"
        except BaseException as error:
            self._stop(error)
            return "interrupted"
        return None

    def _stop(self, error: BaseException) -> None:
        self.fatal = error
        library().mxc_interrupt()

    @contextlib.contextmanager
    def _deferring_ctrl_c(self) -> Iterator[None]:
        """Raised on entry to a callback, KeyboardInterrupt would be lost."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGINT, lambda *_: self._stop(KeyboardInterrupt()))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)

    def run_command(self, arguments: Sequence[str | os.PathLike[str]]) -> tuple[int, str]:
        with self._deferring_ctrl_c():
            outcome = run_command(arguments, self.kernel)
        if self.fatal:
            raise self.fatal
        return outcome
