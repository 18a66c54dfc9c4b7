"""A Python callable behind the plug-in ABI."""

import ctypes
import functools
import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from . import _bindings as c
from ._arrays import Layout, arrays_for
from ._library import FORMATS, callbacks, library
from ._naming import name_of, origin_of
from ._signals import raising_only_within

UNGUARDED = "memory checks not run: it allocates its own outputs"
T = TypeVar("T")
_NAMEABLE = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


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


@dataclass(frozen=True, repr=False)
class Accumulator:
    """How a kernel adds up products. The default is fp32, in any order."""

    fraction_bits: int = 23
    """That the running sum keeps."""
    partial_format: str = "f32"
    """In which split-K partial sums are stored."""
    partial_roundings: int = 1
    """How often a sum is rounded to that format."""
    model: str | None = None
    """A tensor-core model and schedule to match bit for bit. It replaces `fraction_bits`."""
    order_varies: bool = False
    """From launch to launch, as with atomic additions."""

    def __post_init__(self) -> None:
        for name, least, most in ("fraction_bits", 7, 23), ("partial_roundings", 1, 1024):
            value = getattr(self, name)
            if value not in range(least, most + 1):
                raise ValueError(f"{name} is {value!r}, not from {least} to {most}")
        if self.partial_format not in ("f32", "bf16", "f16"):
            raise ValueError(f"partial_format is {self.partial_format!r}, not f32, bf16 or f16")

    def __repr__(self) -> str:
        stated = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        return f"mxcheck.Accumulator({', '.join(f'{n}={getattr(self, n)!r}' for n in stated)})"


Declared = Accumulator | Callable[[Case], Accumulator]


def _declaration(accumulator: Accumulator) -> Any:
    return c.mxc_accumulator(
        fraction_bits=int(accumulator.fraction_bits),
        partial_format=FORMATS[accumulator.partial_format],
        partial_roundings=int(accumulator.partial_roundings),
        model=None if accumulator.model is None else accumulator.model.encode(),
        order_varies=bool(accumulator.order_varies),
    )


def _case_of(call: Any) -> Case:
    keys = {key.name.decode(): key.value.decode() for key in call.keys[: call.key_count]}
    shape = tuple(dimension.size for dimension in call.dimensions[: call.dimension_count])
    inputs = tuple(argument.name.decode() for argument in call.inputs[: call.input_count])
    outputs = tuple(argument.name.decode() for argument in call.outputs[: call.output_count])
    return Case(call.text.decode(), call.op.decode(), keys, shape, inputs, outputs)


def _refusal(call: Any) -> str | None:
    if b"launch=graph," in call.text:
        return "PyTorch's allocator works only under a graph capture of its own"
    return None


def signature_of(fn: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(fn)
    except ValueError:  # a built-in with no signature
        return inspect.Signature()


def _binds_by_name(
    signature: inspect.Signature, inputs: tuple[str, ...], others: tuple[str, ...]
) -> bool:
    """If every input has a parameter of its name, and no other parameter is then missing.

    Where position gives the same, it is used, since a decorator may not pass keywords on.
    """
    parameters = signature.parameters
    if any(name not in parameters for name in inputs):
        return False
    leading = [name for name, each in parameters.items() if each.kind < each.VAR_POSITIONAL]
    if tuple(leading[: len(inputs)]) == inputs:
        return False
    if any(parameters[name].kind not in _NAMEABLE for name in inputs):
        return False
    try:
        signature.bind(**dict.fromkeys([*inputs, *others]))
    except TypeError:
        return False
    return True


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


class PythonKernel:
    """No exception may cross the C library, so each callback keeps its own."""

    def __init__(
        self,
        fn: Callable[..., Any],
        framework: str,
        device: str,
        accumulator: Declared | None = None,
        sizes: str | None = None,
        path: Callable[[Case], object] | None = None,
    ) -> None:
        if not (
            accumulator is None or isinstance(accumulator, Accumulator) or callable(accumulator)
        ):
            raise TypeError("accumulator is an mxcheck.Accumulator, or a function that gives one")
        self.fn, self.device, self.accumulator = fn, device, accumulator
        self.sizes, self.path = sizes, path
        self.arrays = arrays_for(framework, device)
        self.signature = signature_of(fn)
        self.parameters = self.signature.parameters
        self.binds_by_name = functools.cache(functools.partial(_binds_by_name, self.signature))
        self.is_numpy, self.got_bf16_as_bits = framework == "numpy", False
        self.fatal: BaseException | None = None
        # If it is set, it gets the format and the codes of each output, by name.
        self.outputs: dict[str, tuple[str, Any]] | None = None
        # The C library reads these after the callback has returned.
        self.reply = ctypes.create_string_buffer(0)
        self.declaration = c.mxc_accumulator()

    @property
    def is_guarded(self) -> bool:
        return "out" in self.parameters

    def _reply(self, text: str | None) -> int | None:
        self.reply = ctypes.create_string_buffer(_encoded(text or ""))
        return None if text is None else ctypes.addressof(self.reply)

    def _call(self, call: Any) -> None:
        layouts = [Layout.of(argument) for argument in call.inputs[: call.input_count]]
        self.got_bf16_as_bits |= self.is_numpy and any(each.format == "bf16" for each in layouts)
        inputs = {layout.name: self.arrays.view(layout) for layout in layouts}
        outputs = [Layout.of(argument) for argument in call.outputs[: call.output_count]]
        named: dict[str, object] = {"case": _case_of(call)} if "case" in self.parameters else {}
        if self.is_guarded:
            named["out"] = tuple(map(self.arrays.view, outputs))
        if self.binds_by_name(tuple(inputs), tuple(named)):
            returned = self.fn(**inputs, **named)
        else:
            returned = self.fn(*inputs.values(), **named)
        if not self.is_guarded:
            self._store(returned, outputs)
        if self.outputs is not None:
            self.outputs |= {each.name: (each.format, self.arrays.copy(each)) for each in outputs}

    def _store(self, returned: Any, outputs: list[Layout]) -> None:
        results = returned if isinstance(returned, tuple | list) else [returned]
        if returned is None or len(results) != len(outputs):
            raise ValueError(f"it must return {', '.join(output.name for output in outputs)}")
        for output, result in zip(outputs, results, strict=True):
            self.arrays.store(output, result)

    def _run(self, call: Any) -> str | None:
        if self.fatal:
            return "interrupted"
        try:
            with self.arrays.on_stream(call.stream):
                self._call(call)
        except Unsupported as reason:
            return f"{c.MXC_DECLINED}{reason}"
        except (Exception, SystemExit) as error:  # A kernel's sys.exit(0) is not the caller's.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = " ".join(str(error).split())
            is_own = Path(frame.filename).parent == Path(__file__).parent
            place = "" if is_own else f" ({frame.filename}:{frame.lineno})"
            return f"{type(error).__name__}: {message}{place}"
        except BaseException as error:
            self._stop(error)
            return "interrupted"
        return None

    def _path(self, call: Any) -> str | None:
        return UNGUARDED if self.path is None else str(self.path(_case_of(call)))

    def _allocate(self, size: int) -> int | None:
        try:
            return self.arrays.allocate(size)
        except BaseException as error:
            self._stop(error)
            return None

    def _declare(self, call: Any, declared: Any) -> None:
        try:
            given = self.accumulator
            accumulator = given(_case_of(call.contents)) if callable(given) else given
            if not isinstance(accumulator, Accumulator):
                raise TypeError(f"accumulator gave {accumulator!r}, not an mxcheck.Accumulator")
            declared[0] = self.declaration = _declaration(accumulator)
        except SystemExit as error:
            self._stop(RuntimeError(f"accumulator called sys.exit({error.code!r})"))
        except BaseException as error:
            self._stop(error)

    def _stop(self, error: BaseException) -> None:
        self.fatal = self.fatal or error
        library().mxc_interrupt()

    def text_callback(self, write: Callable[[Any], str | None]) -> Callable[[Any], int | None]:
        """For C, which gives a pointer to a struct and takes a string."""

        def callback(pointer: Any) -> int | None:
            try:
                return self._reply(write(pointer.contents))
            except BaseException as error:
                self._stop(error)
                return self._reply("interrupted")

        return callback

    def under_check(self, work: Callable[[Any], T]) -> T:
        """Gives `work` the mxc_subject, and raises what a callback could not."""
        kernel = c.mxc_kernel(
            name=_encoded(name_of(self.fn)),
            device=c.MXC_CUDA if self.device == "cuda" else c.MXC_CPU,
            keys=b"*",  # It is given only what its contract states.
            sizes=None if self.sizes is None else _encoded(self.sizes),
            **callbacks(
                c.mxc_kernel,
                supports=self.text_callback(_refusal),
                run=self.text_callback(self._run),
                path=None if self.is_guarded and not self.path else self.text_callback(self._path),
            ),
        )
        subject = c.mxc_subject(
            kernel=ctypes.pointer(kernel),
            origin=_encoded(origin_of(self.fn)),
            **callbacks(
                c.mxc_subject,
                allocate=self._allocate,
                release=self.arrays.release,
                declare=None if self.accumulator is None else self._declare,
            ),
        )
        try:
            with raising_only_within(self._call.__code__, self._stop):
                return work(subject)
        finally:
            if self.fatal:
                raise self.fatal
