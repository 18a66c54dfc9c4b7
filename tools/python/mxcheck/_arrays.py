"""A call's tensors as NumPy arrays or PyTorch tensors, and the memory under them."""

import abc
import contextlib
import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ._library import FORMAT_NAMES, unit_bytes

_ALIGNMENT = 256
# Larger buffers go back to the GPU at once, since the reference may need their room.
_MOST_CACHED_BYTES = 64 << 20

# As PyTorch and ml_dtypes both name them.
DTYPE_NAMES = {
    "f32": "float32",
    "bf16": "bfloat16",
    "f16": "float16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "int8": "int8",
    "e8m0": "float8_e8m0fnu",
    "ue4m3": "float8_e4m3fn",
    "s8": "int8",
    "u8": "uint8",
    "int32": "int32",
    "int64": "int64",
}


class Layout(NamedTuple):
    name: str
    address: int
    format: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_flat: bool

    @classmethod
    def of(cls, argument: Any) -> "Layout":
        """From an mxc_argument."""
        tensor, rank = argument.tensor, argument.rank
        shape, strides = tuple(argument.shape[:rank]), tuple(argument.strides[:rank])
        format = FORMAT_NAMES[tensor.format]
        return cls(argument.name.decode(), tensor.data or 0, format, shape, strides, argument.flat)

    @property
    def unit_bytes(self) -> int:
        return unit_bytes(self.format)

    def check_result(self, shape: tuple[int, ...], size: int, dtype: object, fits: bool) -> None:
        if not fits:
            raise TypeError(
                f"the {self.name} that it returned is {dtype}, "
                f"not {self.format} or integers of its width"
            )
        if shape != self.shape and not (self.is_flat and size == math.prod(self.shape)):
            raise ValueError(
                f"the {self.name} that it returned has shape {shape}, not {self.shape}"
            )


class Arrays(abc.ABC):
    """Each buffer is an array, which lives as long as its case or any view of it."""

    def __init__(self) -> None:
        self.buffers: dict[int, Any] = {}

    def allocate(self, size: int) -> int | None:
        try:
            memory, start = self._new_bytes(size + _ALIGNMENT)
        except MemoryError:
            return None
        skipped = -start % _ALIGNMENT
        self.buffers[start + skipped] = memory[skipped : skipped + size]
        return start + skipped

    def release(self, address: int | None) -> None:
        self.buffers.pop(address or 0, None)

    def _bytes_of(self, layout: Layout) -> Any:
        """The whole units from its start to the end of its buffer."""
        start = max(address for address in self.buffers if address <= layout.address)
        rest = self.buffers[start][layout.address - start :]
        return rest[: len(rest) - len(rest) % layout.unit_bytes]

    def _new_bytes(self, size: int) -> tuple[Any, int]:
        """With their address."""
        memory = np.empty(size, np.uint8)
        return memory, memory.ctypes.data

    @abc.abstractmethod
    def view(self, layout: Layout) -> Any: ...

    def copy(self, layout: Layout) -> Any:
        """As a NumPy array of its own."""
        return self.view(layout).copy()

    @abc.abstractmethod
    def store(self, layout: Layout, result: Any) -> None: ...

    def on_stream(self, stream: int | None) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()


class NumpyArrays(Arrays):
    """Formats that NumPy lacks are unsigned integers, as in a golden file."""

    def view(self, layout: Layout) -> Any:
        is_native = layout.format in ("f32", "f16", "s8", "int32", "int64")
        dtype = DTYPE_NAMES[layout.format] if is_native else f"u{layout.unit_bytes}"
        strides = [stride * layout.unit_bytes for stride in layout.strides]
        if 0 in layout.shape:
            return np.empty(layout.shape, dtype)
        return np.ndarray(layout.shape, dtype, self._bytes_of(layout), strides=strides)

    def store(self, layout: Layout, result: Any) -> None:
        target, array = self.view(layout), np.asarray(result)
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        own = DTYPE_NAMES.get(layout.format, f"float6_{layout.format}fn")
        is_same = array.dtype.kind in ("i", "u") or array.dtype.name == own
        layout.check_result(
            array.shape, array.size, array.dtype, is_same and array.itemsize == layout.unit_bytes
        )
        target[...] = array.view(target.dtype).reshape(layout.shape)


class TorchArrays(Arrays):
    """FP6 and the packed 4-bit formats are uint8."""

    device = "cpu"

    def __init__(self) -> None:
        import torch

        super().__init__()
        self.torch = torch
        self.dtypes = {format: getattr(torch, name) for format, name in DTYPE_NAMES.items()}
        self.integers = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
        # By address and type. Making one takes longer than most of a hunt's kernels do.
        self.vectors: dict[tuple[int, Any], Any] = {}

    def release(self, address: int | None) -> None:
        self.vectors.clear()
        super().release(address)

    def _tensor_of(self, layout: Layout) -> Any:
        return self.torch.from_numpy(self._bytes_of(layout))

    def _view_as(self, layout: Layout, dtype: Any) -> Any:
        if 0 in layout.shape:
            return self.torch.empty(layout.shape, dtype=dtype, device=self.device)
        key = layout.address, dtype
        if key not in self.vectors:
            self.vectors[key] = self._tensor_of(layout).view(dtype)
        return self.vectors[key].as_strided(layout.shape, layout.strides).detach()

    def view(self, layout: Layout) -> Any:
        return self._view_as(layout, self.dtypes.get(layout.format, self.torch.uint8))

    def copy(self, layout: Layout) -> Any:
        return self._view_as(layout, self.integers[layout.unit_bytes]).cpu().numpy().copy()

    def store(self, layout: Layout, result: Any) -> None:
        target = self._view_as(layout, self.integers[layout.unit_bytes])
        own = (
            self.torch.float4_e2m1fn_x2
            if layout.format == "e2m1"
            else self.dtypes.get(layout.format)
        )
        is_same = result.dtype == own or str(result.dtype).startswith(("torch.int", "torch.uint"))
        layout.check_result(
            tuple(result.shape),
            result.numel(),
            result.dtype,
            is_same and result.element_size() == layout.unit_bytes,
        )
        target.copy_(result.detach().view(target.dtype).reshape(layout.shape))


class CudaArrays(TorchArrays):
    """PyTorch's allocator knows nothing of mxcheck's streams, so each hand-over waits for all."""

    device = "cuda"

    def __init__(self) -> None:
        super().__init__()
        self.streams: dict[int, contextlib.AbstractContextManager[Any]] = {}
        # mxcheck asks CUDA for the current device, and PyTorch can put off telling CUDA.
        if self.torch.cuda.is_available():
            self.torch.cuda.set_device(self.torch.cuda.current_device())

    def _new_bytes(self, size: int) -> tuple[Any, int]:
        try:
            memory = self.torch.empty(size, dtype=self.torch.uint8, device=self.device)
        except self.torch.cuda.OutOfMemoryError as error:
            raise MemoryError from error
        self.torch.cuda.synchronize()
        return memory, memory.data_ptr()

    def release(self, address: int | None) -> None:
        size = len(self.buffers.get(address or 0, ()))
        # After a sticky fault these raise, and mxcheck reports that fault itself.
        with contextlib.suppress(RuntimeError):
            self.torch.cuda.synchronize()
            super().release(address)
            if size > _MOST_CACHED_BYTES:
                self.torch.cuda.empty_cache()

    def _tensor_of(self, layout: Layout) -> Any:
        """With a storage that starts where it does. PyTorch holds the source, and so the buffer."""
        owner = self._bytes_of(layout)
        interface = {
            "shape": (len(owner),),
            "typestr": "|u1",
            "data": (layout.address, False),
            "version": 2,
        }
        source = SimpleNamespace(__cuda_array_interface__=interface, owner=owner)
        return self.torch.as_tensor(source, device=self.device)

    def on_stream(self, stream: int | None) -> contextlib.AbstractContextManager[Any]:
        if not stream:
            return contextlib.nullcontext()
        if stream not in self.streams:
            self.streams[stream] = self.torch.cuda.stream(self.torch.cuda.ExternalStream(stream))
        return self.streams[stream]


def arrays_for(framework: str, device: str) -> Arrays:
    if device not in ("cpu", "cuda") or framework not in ("numpy", "torch"):
        raise ValueError("framework is 'numpy' or 'torch', and device 'cpu' or 'cuda'")
    if framework == "numpy" and device == "cuda":
        raise ValueError("device='cuda' needs framework='torch'")
    if framework == "numpy":
        return NumpyArrays()
    return CudaArrays() if device == "cuda" else TorchArrays()
