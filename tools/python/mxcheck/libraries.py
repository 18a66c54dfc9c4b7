"""Public libraries' quantizers as kernels, for `check(..., framework="torch")`.

Each imports its library when it is called. docs/libraries.md has their verdicts.
"""

from types import SimpleNamespace
from typing import Any

import torch

from ._kernel import Case, Unsupported


def _require(case: Case, **taken: str) -> None:
    """Each of these keys that the case has must have one of the words given for it."""
    taken = {"scales": "plain", "axis": "row", "block": "1x16", "batch": "none"} | taken
    taken = {"fake": "off", "static": "off", "pow2": "off", "levels": "2"} | taken
    for key, words in taken.items():
        if key in case.keys and case[key] not in words.split():
            raise Unsupported(f"it has no {key}={case[key]}")


def _in_blocks(x: Any, rows: int, columns: int) -> Any:
    if x.numel() == 0 or x.shape[0] % rows or x.shape[1] % columns:
        raise Unsupported(f"it takes whole blocks of {rows}x{columns}")
    # A new tensor is aligned, as vector loads need.
    return x.clone(memory_format=torch.contiguous_format)


def _fp8_block(x: Any, case: Case) -> tuple[int, int]:
    group = int(case.keys.get("group", 1))
    blocks = {"scalar": x.shape, "outer": (1, x.shape[1]), "vec128": (1, group)}
    rows, columns = blocks.get(case["scale"], (group, group))
    return max(rows, 1), max(columns, 1)


def _tensor_amax(x: Any, amax: Any) -> tuple[Any, list[Any]]:
    """An NVFP4 cast's amax, and the outputs that it adds."""
    own = x.abs().max().float() if amax is None else amax.float().reshape(())
    return own, [own] if amax is None else []


def compressed_tensors(x: Any, amax: Any = None, *, case: Case) -> list[Any]:
    """For `cast` to e2m1 or e4m3, `nvfp4_cast` and `fp8_cast`."""
    from compressed_tensors import quantization
    from compressed_tensors.compressors.mx_utils import compress_mx_scale
    from compressed_tensors.compressors.nvfp4.helpers import pack_fp4_to_uint8
    from compressed_tensors.quantization import utils
    from compressed_tensors.quantization.lifecycle.forward import quantize

    _require(case, fmt="e2m1 e4m3", scale="vec128")
    is_fp4 = case.keys.get("fmt", "e2m1") == "e2m1"
    group, scale_dtype = {
        "cast": (32, torch.uint8),
        "nvfp4_cast": (16, torch.float8_e4m3fn),
        "fp8_cast": (int(case.keys.get("group", 0)), None),
    }[case.op]
    x = _in_blocks(x, 1, group)
    tensor_scale = None
    computed: list[Any] = []
    if case.op == "nvfp4_cast":
        amax, computed = _tensor_amax(x, amax)
        tensor_scale = utils.generate_gparam(-amax, amax)
    arguments = quantization.QuantizationArgs(
        num_bits=4 if is_fp4 else 8,
        type="float",
        strategy="group" if tensor_scale is None else "tensor_group",
        group_size=group,
        scale_dtype=scale_dtype,
        zp_dtype=scale_dtype,
    )
    blocks = x.unflatten(1, (-1, group))
    scale, zero = utils.calculate_qparams(blocks.amin(2), blocks.amax(2), arguments, tensor_scale)
    data = quantize(x, scale, zero, arguments, global_scale=tensor_scale)
    data = pack_fp4_to_uint8(data) if is_fp4 else data.to(torch.float8_e4m3fn)
    if case.op == "cast":
        return [data, compress_mx_scale(scale, torch.uint8)]
    return [data, scale.to(scale_dtype or torch.float32), *computed]


def modelopt(x: Any, amax: Any = None, *, case: Case) -> list[Any]:
    """For `cast` to e2m1 or e4m3, `nvfp4_cast` and `fp8_cast`."""
    from modelopt.torch.quantization import qtensor

    _require(case, fmt="e2m1 e4m3")
    if case.op == "fp8_cast":
        rows, columns = _fp8_block(x, case)
        x = _in_blocks(x, rows, columns)
        data, scale = qtensor.FP8QTensor.quantize(x, block_sizes={-2: rows, -1: columns})
        return [data._quantized_data, scale.float()]
    if case.op == "cast":
        tensor = qtensor.MXFP4QTensor if case["fmt"] == "e2m1" else qtensor.MXFP8QTensor
        data, scale = tensor.quantize(_in_blocks(x, 1, 32), None)
        return [data._quantized_data, scale.reshape(len(x), -1)]
    x = _in_blocks(x, 1, 16)
    amax, computed = _tensor_amax(x, amax)
    tensor_scale = qtensor.NVFP4QTensor.get_weights_scaling_factor_2(amax)
    data, scale, _ = qtensor.NVFP4QTensor.quantize(x, 16, weights_scaling_factor_2=tensor_scale)
    return [data._quantized_data, scale, *computed]


def torchao_float8(x: Any, case: Case) -> list[Any]:
    """For `fp8_cast`: the Float8Tensor that `quantize_` makes."""
    from torchao import quantization

    _require(case, fmt="e4m3")
    if x.shape[1] == 1:
        raise Unsupported("it takes a matrix of one column for a tensor with one scale")
    block = _fp8_block(x, case)
    granularity = {"scalar": quantization.PerTensor(), "outer": quantization.PerRow()}.get(
        case["scale"], quantization.PerBlock(block)
    )
    cast = quantization.Float8Tensor.from_hp(_in_blocks(x, *block), granularity=granularity)
    return [cast.qdata, cast.scale]


def transformers_fp8(x: Any, case: Case) -> list[Any]:
    """For `fp8_cast`."""
    from transformers.integrations.finegrained_fp8 import Fp8Quantize

    _require(case, fmt="e4m3")
    block = _fp8_block(x, case)
    config = SimpleNamespace(weight_block_size=block, scale_fmt="float")
    cast = Fp8Quantize(SimpleNamespace(quantization_config=config))
    outputs = cast.convert({"layer.weight": _in_blocks(x, *block)})
    return [outputs["layer.weight"], outputs["layer.weight_scale_inv"]]


def transformers_mxfp4(data: Any, scale: Any, case: Case) -> Any:
    """For `dequantize:fmt=e2m1`."""
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    _require(case, fmt="e2m1")
    if case.shape[1] % 32:
        raise Unsupported("it takes whole blocks of 1x32")
    blocks = _in_blocks(data, 1, 16).unflatten(1, (-1, 16))
    dtype = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}[case["out"]]
    scale = scale.contiguous().view(torch.uint8)
    return convert_moe_packed_tensors(blocks[None], scale[None], dtype=dtype)[0].t()


def quark(x: Any, case: Case) -> Any:
    """For `cast:fake=on`."""
    from quark.torch.kernel.hw_emulation.hw_emulation_interface import fake_quantize_mx

    names = {"e2m1": "fp4", "e2m3": "fp6_e2m3", "e3m2": "fp6_e3m2", "e4m3": "fp8_e4m3"}
    _require(case, fmt=" ".join(names), fake="on", rule="floor ceil even")
    return fake_quantize_mx(
        _in_blocks(x, 1, 32), -1, 32, case["rule"], mx_element_dtype=names[case["fmt"]]
    )


def torchao_triton(x: Any, case: Case) -> Any:
    """For `fp8_cast`, on a GPU."""
    from torchao.prototype.blockwise_fp8_training.kernels import triton_fp8_blockwise_act_quant_lhs

    _require(case, fmt="e4m3", scale="vec128", group="128")
    return triton_fp8_blockwise_act_quant_lhs(_in_blocks(x, 1, 128))


def vllm_fp8(x: Any, case: Case, by_triton: bool = False) -> Any:
    """For `fp8_cast`, on a GPU."""
    from vllm.model_executor.layers.quantization.utils.fp8_utils import per_token_group_quant_fp8

    _require(case, fmt="e4m3", scale="vec128", group="128")
    x = _in_blocks(x, 1, 128)
    if by_triton:
        # vLLM keeps its Triton kernel for rows with gaps between them.
        x = torch.nn.functional.pad(x, (0, 128))[:, :-128]
        if x.is_contiguous():
            raise Unsupported("one row goes to the CUDA kernel")
    return per_token_group_quant_fp8(x, 128, use_ue8m0=False)


def vllm_fp8_triton(x: Any, case: Case) -> Any:
    """For `fp8_cast`, on a GPU."""
    return vllm_fp8(x, case, by_triton=True)


def sglang(x: Any, case: Case) -> Any:
    """For `cast` to e4m3 and `fp8_cast`, on a GPU."""
    from sglang.kernels.ops.quantization.mxfp8_group_quant import mxfp8_group_quant
    from sglang.kernels.ops.quantization.per_token_group_quant import per_token_group_quant

    _require(case, fmt="e4m3", scale="vec128", group="128")
    if case.op == "cast":
        return mxfp8_group_quant(_in_blocks(x, 1, 32))
    x = _in_blocks(x, 1, 128)
    scale = x.new_empty(len(x), x.shape[1] // 128, dtype=torch.float32)
    return per_token_group_quant(x, torch.empty_like(x, dtype=torch.float8_e4m3fn), scale)


def sglang_triton(x: Any, case: Case) -> Any:
    """For `cast` to e4m3, on a GPU."""
    from sglang.kernels.ops.quantization.mxfp8_quant import to_mxfp8

    _require(case, fmt="e4m3")
    return tuple(to_mxfp8(_in_blocks(x, 1, 32)))


def triton_kernels(x: Any, case: Case) -> Any:
    """For `cast` to e2m1 or e4m3, on a GPU: the copy that vLLM ships."""
    from vllm.third_party.triton_kernels.numerics_details.mxfp import downcast_to_mxfp

    _require(case, fmt="e2m1 e4m3")
    element = torch.uint8 if case["fmt"] == "e2m1" else torch.float8_e4m3fn
    return downcast_to_mxfp(_in_blocks(x, 1, 32), element, axis=1)


def tensor_to(x: Any, case: Case) -> Any:
    """For `convert` to FP8: PyTorch's own `Tensor.to`."""
    _require(case, out="e4m3 e5m2")
    return x.to(torch.float8_e4m3fn if case["out"] == "e4m3" else torch.float8_e5m2)


def matmul(a: Any, b: Any, case: Case) -> Any:
    """For `gemm`, with one wide format for all three matrices."""
    _require(case, a="bf16 f16 f32", b=case["a"], out=case["a"])
    return a @ b.t()
