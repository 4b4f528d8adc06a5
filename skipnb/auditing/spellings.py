"""Calls with a sum inside, written out so that the sum is a call of its own."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from skipnb.auditing import operations as ops
from skipnb.auditing.merges import Call

# Each is its first argument, plus what it gives when that argument is zero.
_ACCUMULATIONS = frozenset(
    (
        "addcmul",
        "addcdiv",
        "addmm",
        "addmv",
        "addr",
        "addbmm",
        "baddbmm",
        "index_add",
        "scatter_add",
    )
)
FUSED = _ACCUMULATIONS | {"linear", "rsub", "add_relu", "foreach_add"}
REDUCTIONS = frozenset(("sum", "nansum", "mean"))
Plain = Callable[[], Any]


def unfused(call: Call, flows: Callable[[Any], bool]) -> Plain | None:
    """None if the sum only adds a constant or a bias. `flows` tells those from activations."""
    name, args, options = call.name, call.args, dict(call.kwargs)
    add = Tensor.add_ if ops.is_in_place(call.function) else torch.add
    if name == "linear":
        bias = args[2] if len(args) > 2 else options.pop("bias", None)
        return (lambda: call.function(*args[:2], **options) + bias) if flows(bias) else None
    first, *rest = args or [options.pop("input", None)]
    if name == "foreach_add" and isinstance(rest[0], Sequence):
        return lambda: [add(a, b, **options) for a, b in zip(first, rest[0], strict=True)]
    if not flows(first) or "out" in options:
        return None
    if name == "rsub":
        return (lambda: torch.sub(rest[0], first, **options)) if rest and flows(rest[0]) else None
    if name == "add_relu":
        return lambda: add(first, *rest, **options).relu_()

    def accumulated() -> Tensor:
        beta = options.pop("beta", 1)
        if name == "addcmul":  # as a product, so that a gate in it is seen
            a, b = *rest, *(options[key] for key in ("tensor1", "tensor2") if key in options)
            term = a * b * options.get("value", 1)
        else:
            term = getattr(torch, name)(torch.zeros_like(first), *rest, **options)
        scale = Tensor.mul_ if add is Tensor.add_ else torch.mul
        return add(first if beta == 1 else scale(first, beta), term)

    return accumulated


def unstacked(call: Call, stack: Call) -> Plain | None:
    """For a sum or mean of a stack, along the axis that was stacked."""
    parts = ops.merge_operands("cat", stack.args, stack.kwargs)
    axes = list(call.axis) if isinstance(call.axis, Sequence) else [call.axis]
    rank, plain = parts[0].ndim + 1, call.kwargs.keys() <= {"dim", "axis", "keepdim"}
    has_axis = len(call.args) > 1 or call.kwargs.keys() & {"dim", "axis"}
    if not (plain and has_axis and [a and a % rank for a in axes] == [stack.axis % rank]):
        return None

    def summed() -> Tensor:
        total = reduce(torch.add, parts)
        total = total / len(parts) if call.name == "mean" else total
        keeps = call.args[2] if len(call.args) > 2 else call.kwargs.get("keepdim")
        return total.unsqueeze(stack.axis) if keeps else total

    return summed
