"""A function of the reference's arguments, as a kernel of the traced operation."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._kernel import Case, Unsupported
from .._naming import name_of
from . import Trace, TracedTensor, flattened

# How Python, PyTorch's extensions and Triton turn down a shape.
_REFUSALS = ("AssertionError", "ValueError", "RuntimeError", "CompilationError", "OutOfResources")


def _may_be_refusal(error: Exception) -> bool:
    """An error of CUDA's is a fault, unless it is a library's way to turn a shape down."""
    if isinstance(error, torch.OutOfMemoryError) or "STATUS_NOT_SUPPORTED" in str(error):
        return True
    is_device_fault = isinstance(error, torch.AcceleratorError) or "CUDA" in str(error)[:20]
    return not is_device_fault and any(kind.__name__ in _REFUSALS for kind in type(error).__mro__)


def laid_out_like(example: Any, x: Any) -> Any:
    """With its axes in the example's order in memory, and with the same gaps after them."""
    strides, extent, example_extent = [1] * x.ndim, 1, 1
    spanned = [axis for axis in range(x.ndim) if example.shape[axis] > 1]
    if example.is_contiguous() or any(example.stride(axis) == 0 for axis in spanned):
        return x
    for axis in sorted(spanned, key=example.stride):
        strides[axis] = extent + max(example.stride(axis) - example_extent, 0)
        extent = strides[axis] * x.shape[axis]
        example_extent = example.stride(axis) * example.shape[axis]
    # All bits set is NaN in most types, so a kernel that reads the gaps shows it.
    memory = torch.full((extent * x.itemsize,), 255, dtype=torch.uint8, device=x.device)
    return memory.view(x.dtype).as_strided(x.shape, strides).copy_(x)


def tiled(example: Any, count: int) -> Any:
    """Its values over and over."""
    values = example.detach().flatten()[:count]
    return values.repeat(-(-count // example.numel()))[:count]


def stored(tensor: Any) -> Any:
    """As mxcheck holds it: a matrix, or flat, of one of its formats."""
    if tensor.dtype == torch.int64 and not torch.equal(tensor.int().long(), tensor):
        raise ValueError("a result does not fit in 32 bits")
    tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    narrow = {torch.bool: torch.uint8, torch.int16: torch.int32, torch.int64: torch.int32}
    tensor = tensor.detach().to(narrow.get(tensor.dtype, tensor.dtype))
    if tensor.itemsize == 1:
        tensor = tensor.view(torch.uint8)
    return tensor.flatten(0, -2) if tensor.ndim > 1 else tensor.reshape(1, -1)


class TracedKernel:
    """Cases go to it as matrices, and to the function as tensors like the examples."""

    def __init__(
        self, function: Callable[..., Any], traced: Trace, examples: Sequence[Any], may_refuse: bool
    ) -> None:
        """`may_refuse` is whether it may turn down the sizes of these examples."""
        self.function, self.traced, self.examples = function, traced, examples
        self.device = "cuda" if any(getattr(e, "is_cuda", False) for e in examples) else "cpu"
        self.__name__ = name_of(function)
        self.__module__ = getattr(function, "__module__", None) or ""
        # Whether the function takes the examples' values at each set of sizes.
        self.takes: dict[tuple[int, ...], bool] = (
            {} if may_refuse else {tuple(traced.sizes.hints.values()): True}
        )

    def __call__(self, *matrices: Any, case: Case) -> list[Any]:
        sizes = self.traced.sizes
        named: dict[str, Any] = {**case.keys, **dict(zip("MNK", case.shape, strict=False))}
        values = sizes.values({size.name: int(named[size.name]) for size in sizes.free})
        broken = sizes.broken_guard(values)
        if broken:
            raise Unsupported(f"the reference was traced for {broken}")
        try:
            arguments = self._arguments(matrices, values)
            returned = flattened(self.function(*arguments))
        except Exception as error:
            if _may_be_refusal(error) and not self._takes(values):
                first_line = str(error).strip().partition("\n")[0]
                raise Unsupported(f"{type(error).__name__}: {first_line}") from error
            raise
        return self._results(returned, arguments, values)

    def _arguments(self, matrices: Sequence[Any], values: dict[Any, int]) -> list[Any]:
        arguments = list(self.examples)
        for tensor, matrix in zip(self.traced.inputs, matrices, strict=True):
            assert tensor.place is not None
            example = self.examples[tensor.place]
            is_paired = example.is_complex() and not matrix.is_complex()
            matrix = torch.view_as_complex(matrix.reshape(-1, 2)) if is_paired else matrix
            x = matrix.reshape(self.traced.sizes.shape_at(tensor.shape, values))
            x = x.view(example.dtype) if x.itemsize == example.itemsize else x.to(example.dtype)
            arguments[tensor.place] = laid_out_like(example, x.to(example.device))
        return arguments

    def _takes(self, values: dict[Any, int]) -> bool:
        """An error that goes away on the examples' values is no refusal of the shape."""
        key = tuple(values.values())
        if key not in self.takes:
            try:
                self.function(*self._arguments(self._benign(values), values))
                self.takes[key] = True
            except Exception as error:
                self.takes[key] = not _may_be_refusal(error)
        return self.takes[key]

    def _benign(self, values: dict[Any, int]) -> list[Any]:
        """The examples' values, but zeros for integers, which may be indices."""
        filled = []
        for tensor in self.traced.inputs:
            assert tensor.place is not None
            count = torch.Size(self.traced.sizes.shape_at(tensor.shape, values)).numel()
            x = tiled(self.examples[tensor.place], count)
            filled.append(x if x.is_floating_point() or x.is_complex() else torch.zeros_like(x))
        return filled

    def _results(self, returned: list[Any], arguments: list[Any], values: Any) -> list[Any]:
        wanted = sum(tensor.place is None for tensor in self.traced.outputs)
        # A kernel that works in place may also return what it wrote to.
        if wanted and len(returned) != wanted:
            raise TypeError(f"it returns {len(returned)} tensors, and the reference {wanted}")
        rest = iter(returned)
        return [
            self._checked(each, next(rest) if each.place is None else arguments[each.place], values)
            for each in self.traced.outputs
        ]

    def _checked(self, tensor: TracedTensor, result: Any, values: dict[Any, int]) -> Any:
        shape = self.traced.sizes.shape_at(tensor.shape, values)
        if not torch.is_tensor(result):
            raise TypeError(f"{tensor.name} is {type(result).__name__}, not a tensor")
        if result.dtype != tensor.dtype or result.shape != shape:
            raise TypeError(
                f"{tensor.name} is {result.dtype} {list(result.shape)}, "
                f"and the reference's is {tensor.dtype} {list(shape)}"
            )
        return stored(result)
