"""A call of the kernel library that is described once, and then made on many tensors."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .._library import load

library = load("libmxcheck_ops.so")

ALIGNMENT = 256
# No size, stride or real address has these top bits.
_TAG, _TAG_SHIFT = 0x7A6B, 48


class Slot(NamedTuple):
    """A tensor's stand-in. Its address holds its place among the call's tensors."""

    address: int
    like: torch.Tensor


def slots(tensors: Sequence[torch.Tensor | None]) -> list[Any]:
    """Each keeps its tensor's alignment, on which the size of a workspace can depend."""
    return [
        None
        if tensor is None
        else Slot(_TAG << _TAG_SHIFT | place * ALIGNMENT | tensor.data_ptr() % ALIGNMENT, tensor)
        for place, tensor in enumerate(tensors)
    ]


def _addresses(argument: Any) -> list[tuple[ctypes.c_void_p, int]]:
    """The words of an argument that hold a slot's address, each with the slot's place."""
    if argument is None or isinstance(argument, int):
        return []
    offsets = range(0, ctypes.sizeof(argument) - 7, 8)
    words = [ctypes.c_void_p.from_buffer(argument, offset) for offset in offsets]
    return [
        (word, word.value % (1 << _TAG_SHIFT) // ALIGNMENT)
        for word in words
        if word.value and word.value >> _TAG_SHIFT == _TAG
    ]


def current_stream(index: int) -> int | None:
    """None if another GPU is the current one. The public functions take ten times as long."""
    is_current = torch._C._cuda_getDevice() == index
    return torch._C._cuda_getCurrentRawStream(index) if is_current else None


class Launch:
    """Only one thread may use it. A workspace and a GPU's stream follow the given arguments."""

    def __init__(
        self, device: torch.device, name: str, *arguments: Any, workspace: int | None = None
    ) -> None:
        self.device, self.name, self.function = device, name, getattr(library, name)
        self.addresses = [found for argument in arguments for found in _addresses(argument)]
        self.workspace_bytes = workspace and workspace + ALIGNMENT
        self.workspace, self.stream = ctypes.c_void_p(), ctypes.c_void_p()
        self.is_on_gpu = device.type != "cpu"
        self.arguments = (
            *arguments,
            *([] if workspace is None else [self.workspace]),
            *([self.stream] if self.is_on_gpu else []),
        )

    def __call__(self, *tensors: torch.Tensor | None) -> None:
        self.run([0 if tensor is None else tensor.data_ptr() for tensor in tensors])

    def run(self, addresses: list[int], workspace: int = 0) -> None:
        """Without the address of a workspace, it allocates one."""
        if self.is_on_gpu:
            stream = current_stream(self.device.index)
            if stream is None:
                with torch.cuda.device(self.device):
                    return self.run(addresses, workspace)
            self.stream.value = stream
        for word, place in self.addresses:
            word.value = addresses[place]
        if self.workspace_bytes and not workspace:
            memory = torch.empty(self.workspace_bytes, dtype=torch.uint8, device=self.device)
            workspace = memory.data_ptr()
        self.workspace.value = -(-workspace // ALIGNMENT) * ALIGNMENT
        if status := self.function(*self.arguments):
            raise RuntimeError(f"{self.name}: {library.mxc_status_text(status).decode()}")
