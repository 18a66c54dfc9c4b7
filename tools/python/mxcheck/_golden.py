"""Reference values, and golden files."""

import functools
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from . import _bindings as c
from ._arrays import DTYPE_NAMES
from ._library import (
    FORMAT_NAMES,
    FORMATS,
    PathName,
    UsageError,
    c_seed,
    call_or_raise,
    encoded,
    library,
    unit_bytes,
)

Tensors = dict[str, dict[str, NDArray[Any]]]


# Of e4m3 and ue4m3, the first has the type.
_FORMATS_BY_DTYPE = {
    name: format for format, name in reversed(DTYPE_NAMES.items()) if "float" in name
} | {
    "float6_e2m3fn": "e2m3",
    "float6_e3m2fn": "e3m2",
    "float4_e2m1fn_x2": "e2m1",
    "void16": "bf16",  # as NumPy loads it from a file
}


def open_golden(path: PathName) -> dict[str, Tensors]:
    """Checks a golden file and reads it: `cases[text]["expected"]["data"]`."""
    call_or_raise(library().mxc_check_golden, encoded(path))
    with h5py.File(path, "r") as file:
        return {
            np.asarray(group.attrs["case"], dtype=str).item(): {
                part: {name: dataset[()] for name, dataset in tensors.items()}
                for part, tensors in group.items()
            }
            for group in file.values()
        }


def dense(tensor: Any) -> tuple[NDArray[Any], str]:
    """As the library reads it, with the name of its type. PyTorch's narrow types become bits."""
    if hasattr(tensor, "detach"):
        import torch

        tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
        bits = {1: torch.uint8, 2: torch.int16}.get(tensor.element_size(), tensor.dtype)
        return tensor.view(bits).contiguous().numpy(), str(tensor.dtype).removeprefix("torch.")
    array = np.asarray(tensor)
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"]), array.dtype.name


def _input(name: str, array: NDArray[Any], dtype: str) -> Any:
    """An mxc_array that points into `array`."""
    if array.ndim > c.MXC_MAX_RANK:
        raise UsageError(f"{name} has more than {c.MXC_MAX_RANK} dimensions")
    described = c.mxc_array(
        name=name.encode(),
        data=array.ctypes.data,
        item_bytes=array.itemsize,
        rank=array.ndim,
        shape=array.shape,
    )
    if dtype in _FORMATS_BY_DTYPE:
        described.type, described.format = c.MXC_OF_FORMAT, FORMATS[_FORMATS_BY_DTYPE[dtype]]
    elif dtype == "float64":
        described.type = c.MXC_DOUBLES
    elif dtype.removeprefix("u") in ("int8", "int16", "int32", "int64", "void8"):
        described.type = c.MXC_INTEGERS
    else:
        raise UsageError(f"{name} is {dtype}, which is none of mxcheck's formats")
    return described


def _room_for(array: Any) -> NDArray[Any]:
    """For an mxc_array, with the type that a golden file gives it."""
    format = FORMAT_NAMES[array.format]
    dtype = DTYPE_NAMES[format] if format in ("f32", "int32", "int64") else f"u{array.item_bytes}"
    return np.empty(array.shape[: array.rank], dtype)


def reference(case: str, *, seed: int = 0, **inputs: Any) -> Tensors:
    """The `input` and `expected` tensors of one case: of these inputs, or else of its own data.

    Inputs are NumPy arrays or PyTorch tensors.
    """
    arrays = {name: dense(inputs[name]) for name in sorted(inputs)}
    given = (c.mxc_array * len(arrays))(*(_input(name, *each) for name, each in arrays.items()))
    described = call_or_raise(library().mxc_describe, encoded(case), given, len(given))
    tensors: Tensors = {}
    try:
        for array in described.contents.arrays[: described.contents.array_count]:
            room = _room_for(array)
            array.data = room.ctypes.data
            tensors.setdefault(array.role.decode(), {})[array.name.decode()] = room
        call_or_raise(library().mxc_reference, described, c_seed(seed))
    finally:
        library().mxc_case_free(described)
    return tensors


@functools.cache
def _values_of(format: str) -> NDArray[np.float64]:
    """By code."""
    table = library().mxc_format_values(format.encode())
    return np.ctypeslib.as_array(table, (256 ** unit_bytes(format),))


def decode(codes: NDArray[Any], format: str) -> NDArray[np.float64]:
    """The values of bit patterns. Those of four bits are unpacked along the last axis."""
    width = unit_bytes(format)
    if format not in FORMATS or format in ("int32", "int64") or codes.itemsize != width:
        raise ValueError(f"cannot decode {codes.dtype} as {format!r}")
    bits = codes.astype(codes.dtype.newbyteorder("="), copy=False).view(f"u{width}")
    if format == "f32":
        # The caller's thread may flush subnormals, and so would a conversion.
        subnormal = np.where(bits >> 31, -1.0, 1.0) * (bits & 0x7FFFFF) * 2.0**-149
        with np.errstate(invalid="ignore"):
            return np.where(bits & 0x7F800000, bits.view(np.float32).astype(np.float64), subnormal)
    if format in ("e2m1", "s4", "u4"):
        bits = np.stack([bits & 15, bits >> 4], axis=-1).reshape(
            *bits.shape[:-1], 2 * bits.shape[-1]
        )
    values: NDArray[np.float64] = _values_of(format)[bits]
    return values
