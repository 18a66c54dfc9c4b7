"""DTensor rules for the casts.

A dimension along which blocks run is offered only if every shard of it is whole blocks. Otherwise
DTensor first redistributes the input, so the result is always that of the whole tensor.
"""

from typing import Any

import torch
from torch.distributed.tensor import Partial, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from ._formats import MX_BLOCK, NVFP4_BLOCK
from ._ops import COLWISE, ROWWISE

# The placements of the outputs, and of the inputs.
Rule = tuple[list[Any], list[Any]]


def _splits_into_blocks(x: Any, dim: int, block: int) -> bool:
    """Any dimensions of the mesh may shard `dim` together, so it must suit them all."""
    return bool(x.shape[dim] % (block * x.mesh.size()) == 0)


@register_sharding(torch.ops.mxcheck.cast.default)
def _cast(x: Any, axes: int, fmt: str, rule: str, kernel: str) -> list[Rule]:
    others = [None] * 4
    rules: list[Rule] = [([Replicate()] * 4, [Replicate(), *others])]
    for dim, cut_axis in (0, COLWISE), (1, ROWWISE):
        if axes & cut_axis and not _splits_into_blocks(x, dim, MX_BLOCK):
            continue
        row = Shard(dim) if axes & ROWWISE else Replicate()
        data_col, scale_col = (Shard(dim), Shard(1 - dim)) if axes & COLWISE else (Replicate(),) * 2
        rules.append(([row, data_col, row, scale_col], [Shard(dim), *others]))
    return rules


@register_sharding(torch.ops.mxcheck.nvfp4_cast.default)
def _nvfp4_cast(x: Any, amax: Any, kernel: str) -> list[Rule]:
    placements = [Replicate(), Shard(0)]
    if _splits_into_blocks(x, 1, NVFP4_BLOCK):
        placements.append(Shard(1))
    of_amax = None if amax is None else Replicate()
    return [([placement] * 2, [placement, of_amax, None]) for placement in placements]


@register_sharding(torch.ops.mxcheck.amax.default)
def _amax(x: Any, kernel: str) -> list[Rule]:
    sharded: list[Rule] = [([Partial("max")], [Shard(dim), None]) for dim in (0, 1)]
    return [([Replicate()], [Replicate(), None]), *sharded]
