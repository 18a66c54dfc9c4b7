"""Ops whose checks and choices are made once for all calls on tensors of the same form."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MOST_PLANS = 4096
_PLAIN = (Tensor, torch.nn.Parameter, type(None))

# It takes an op's tensors and then its outputs, and fills those.
Fill = Callable[..., object]


def _is_observed() -> bool:
    """Whether something other than the caller needs to see the call as an op."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
        or torch._C._autograd._profiler_enabled()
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
        forms = [(each.shape, each.stride(), each.dtype, each.device) for each in outputs]
        return forms, self.plan((*tensors, *outputs), *options)

    def run(self, *arguments: Any) -> Any:
        tensors = arguments[: self.tensor_count]
        key = (
            threading.get_ident(),
            arguments[self.tensor_count :],
            *[
                t is not None and (t.shape, t.stride(), t.dtype, t.device, t.data_ptr() % 16)
                for t in tensors
            ],
        )
        plan = self.plans.get(key)
        if plan is None:
            if len(self.plans) >= MOST_PLANS:
                self.plans.clear()
            plan = self.plans[key] = self._make_plan(arguments)
        forms, fill = plan
        outputs = [
            torch.empty_strided(shape, strides, dtype=dtype, device=device)
            for shape, strides, dtype, device in forms
        ]
        fill(*tensors, *outputs)
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def __call__(self, *arguments: Any) -> Any:
        """Outside autograd. A plain eager call leaves out the dispatcher, which takes longer."""
        tensors = arguments[: self.tensor_count]
        if not torch.compiler.is_compiling() and not _is_observed():
            for t in tensors:
                if type(t) not in _PLAIN or (t is not None and (t.is_meta or t.is_neg())):
                    break
            else:
                return self.run(*arguments)
        detached = [t if t is None else t.detach() for t in tensors]
        return self.op(*detached, *arguments[self.tensor_count :])
