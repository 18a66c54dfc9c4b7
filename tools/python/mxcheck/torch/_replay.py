"""A function that only calls ops is run once for each form of its tensors. Later calls repeat its
launches, with all that it does not return in one buffer."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._launch import ALIGNMENT, Launch
from ._planned import Fill, is_plain_call, key_of, maker_of, recording, remember

Results = tuple[Tensor | None, ...]
# An address is that of an input, a result or the scratch buffer, plus an offset.
Place = tuple[int, int]
SCRATCH = -1


class Replay(NamedTuple):
    makers: list[Callable[[], Tensor] | None]
    scratch_bytes: int
    workspace_start: int
    """In the scratch buffer. The launches use it in turn."""
    launches: list[tuple[Launch, list[Place]]]

    def run(self, tensors: Sequence[Any]) -> Results:
        results = [make() if make else None for make in self.makers]
        scratch = torch.empty(self.scratch_bytes, dtype=torch.uint8, device=tensors[0].device)
        bases = [0 if t is None else t.data_ptr() for t in (*tensors, *results, scratch)]
        workspace = bases[SCRATCH] + self.workspace_start
        for launch, places in self.launches:
            launch.run([bases[index] + offset for index, offset in places], workspace)
        return tuple(results)


def _storage(tensor: Tensor | None) -> int:
    return tensor.untyped_storage().data_ptr() if tensor is not None and tensor.numel() else 0


def _replay_of(
    tensors: Sequence[Any], results: Results, fills: list[tuple[Fill, Sequence[Any], list[Tensor]]]
) -> Replay | None:
    """None if Python itself did some of the work, or if two of its tensors share memory."""
    known: list[Any] = [*tensors, *results]
    named = [(index, t) for index, t in enumerate(known) if _storage(t)]
    homes = {_storage(t): (index, -t.data_ptr()) for index, t in named}
    if len(homes) < len(named):
        return None
    launches, scratch_bytes = [], 0
    for fill, inputs, outputs in fills:
        if not isinstance(fill, Launch):
            return None
        for output in outputs:
            if _storage(output) and _storage(output) not in homes:
                homes[_storage(output)] = SCRATCH, scratch_bytes - output.data_ptr()
                scratch_bytes += -(-output.nbytes // ALIGNMENT) * ALIGNMENT
        places = []
        for t in (*inputs, *outputs):
            index, shift = homes[_storage(t)] if _storage(t) else (SCRATCH, None)
            places.append((index, 0 if shift is None else t.data_ptr() + shift))
        launches.append((fill, places))
    makers = [None if t is None else maker_of(t) for t in results]
    workspace_bytes = max((launch.workspace_bytes or 0 for launch, _ in launches), default=0)
    return Replay(makers, scratch_bytes + workspace_bytes, scratch_bytes, launches)


class Replayed:
    """The function takes a tuple of tensors, and then options. It may use only ops and views."""

    def __init__(self, function: Callable[..., Results]) -> None:
        self.function = function
        self.replays: dict[Any, Replay] = {}

    def __call__(self, tensors: tuple[Any, ...], *options: Any) -> Results:
        if not is_plain_call(tensors):
            return self.function(tensors, *options)
        key = key_of(tensors, options)
        if replay := self.replays.get(key):
            return replay.run(tensors)
        fills = recording.fills = []
        try:
            results = self.function(tensors, *options)
        finally:
            recording.fills = None
        if replay := _replay_of(tensors, results, fills):
            remember(self.replays, key, replay)
        return results
