"""Ops whose checks and choices are made once for all calls on tensors of the same form."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

MOST_PLANS = 4096
_PLAIN = (Tensor, torch.nn.Parameter)

# It takes an op's tensors and then its outputs, and fills those.
Fill = Callable[..., object]


class Recording(threading.local):
    """While it is a list, each op adds its fill, and that fill's inputs and outputs."""

    fills: list[tuple[Fill, Sequence[Any], list[Tensor]]] | None = None


recording = Recording()


def is_plain_call(tensors: Sequence[Any]) -> bool:
    """Whether nothing but the caller needs to see the call as an op."""
    if (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or torch._C._autograd._profiler_enabled()
    ):
        return False
    for t in tensors:
        if t is not None and (type(t) not in _PLAIN or t.is_meta or t.is_neg()):
            return False
    return True


def key_of(tensors: Sequence[Any], options: tuple[Any, ...]) -> tuple[Any, ...]:
    """All that a plan depends on. Threads do not share plans, since a launch holds addresses."""
    forms = [
        t is not None and (t.shape, t.stride(), t.dtype, t.device, t.data_ptr() % 16)
        for t in tensors
    ]
    return threading.get_ident(), options, *forms


def remember(plans: dict[Any, Any], key: tuple[Any, ...], plan: Any) -> Any:
    if len(plans) >= MOST_PLANS:
        plans.clear()
    plans[key] = plan
    return plan


def maker_of(tensor: Tensor) -> Callable[[], Tensor]:
    """Makes new tensors like it."""
    return functools.partial(
        torch.empty_strided, tensor.shape, tensor.stride(), dtype=tensor.dtype, device=tensor.device
    )


class PlannedOp:
    """torch.ops.mxcheck.NAME. Its first `tensor_count` arguments are tensors or None.

    `new` checks the arguments and makes the outputs, and is also the op's fake. `plan` takes the
    tensors and outputs as one tuple, and then the other arguments.
    """

    def __init__(
        self, name: str, tensor_count: int, new: Callable[..., Any], plan: Callable[..., Fill]
    ) -> None:
        self.tensor_count, self.new, self.plan = tensor_count, new, plan
        self.plans: dict[Any, tuple[list[Any], Fill]] = {}
        schema = torch.library.infer_schema(new, mutates_args=())
        op = torch.library.custom_op(f"mxcheck::{name}", self.run, mutates_args=(), schema=schema)
        op.register_fake(new)
        self.op = getattr(torch.ops.mxcheck, name).default

    def _make_plan(self, arguments: tuple[Any, ...]) -> tuple[list[Any], Fill]:
        made = self.new(*arguments)
        outputs = made if isinstance(made, tuple) else (made,)
        tensors, options = arguments[: self.tensor_count], arguments[self.tensor_count :]
        return list(map(maker_of, outputs)), self.plan((*tensors, *outputs), *options)

    def run(self, *arguments: Any) -> Any:
        tensors = arguments[: self.tensor_count]
        key = key_of(tensors, arguments[self.tensor_count :])
        makers, fill = self.plans.get(key) or remember(self.plans, key, self._make_plan(arguments))
        outputs = [make() for make in makers]
        fill(*tensors, *outputs)
        if recording.fills is not None:
            recording.fills.append((fill, tensors, outputs))
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def __call__(self, *arguments: Any) -> Any:
        """Outside autograd. A plain call leaves out the dispatcher, which takes longer than it."""
        tensors = arguments[: self.tensor_count]
        if is_plain_call(tensors):
            return self.run(*arguments)
        detached = [t if t is None else t.detach() for t in tensors]
        return self.op(*detached, *arguments[self.tensor_count :])
