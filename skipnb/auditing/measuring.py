"""What an audit measures at each skip of one pass: its two terms, and their gradients."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import get_gradient_edge

from skipnb.auditing import operations as ops
from skipnb.auditing import tokens
from skipnb.auditing.graph import Node, branch_name, gate_on, layers_between
from skipnb.auditing.merges import Call, Merge
from skipnb.auditing.tracing import Tracer


@dataclass(frozen=True)
class Term:
    """What one operand puts into the merge."""

    edge: Any
    share_of: Callable[[Tensor], Tensor]  # its part of the gradient at the merge's output


@dataclass
class Reading:
    merge: Merge
    branch: str
    terms: dict[str, list[Term]] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)  # of its `Skip`
    rows: Tensor | None = None  # in a stream of tokens, those that the medians are over
    edge: Any = None

    def branch_gradient(self, gradient: Tensor | None) -> float | None:
        """Of the norms that the two routes bring back to the fork, the branch's share."""
        unlinked = all(term.edge is None for term in self.terms["branch"])
        if gradient is None or self.merge.route.fork.edge is None or unlinked:
            return None
        near, far = (self._brought_back(terms, gradient) for terms in self.terms.values())
        if self.rows is not None and near.shape[:-1] == far.shape[:-1] == gradient.shape[:-1]:
            near, far = (tokens.norms(back, self.rows) for back in (near, far))
            return tokens.median(far / (far + near))
        return norm(far) / total if (total := norm(far) + norm(near)) else None

    def _brought_back(self, terms: list[Term], gradient: Tensor) -> Tensor:
        fork, terms = self.merge.route.fork.edge, [term for term in terms if term.edge is not None]
        edges, shares = [t.edge for t in terms], [t.share_of(gradient) for t in terms]
        if edges == [fork]:
            return shares[0]
        total = None
        if terms:
            (total,) = torch.autograd.grad(
                edges, fork, shares, retain_graph=True, allow_unused=True
            )
        return torch.zeros_like(gradient) if total is None else total


class Measurer(Tracer):
    def __init__(self, model: nn.Module) -> None:
        super().__init__(model)
        self.readings: list[Reading] = []

    def node(self, tensor: Tensor) -> Node:
        node = super().node(tensor)
        if node.bit and node.edge is None:
            node.edge = _edge_of(tensor)
        return node

    def merge(self, merge: Merge, call: Call) -> Any:
        layers = layers_between(merge.route.fork, merge.branch, self.layers)
        reading = Reading(merge, branch_name(merge.module, layers))
        joined = call.name in ops.JOINS
        near, far = _read_join(reading, call) if joined else _read_sum(reading, call)
        last_axis = not joined or call.axis % far.ndim == far.ndim - 1
        if last_axis and not far.is_complex():
            reading.rows = tokens.rows_of(far, merge.shortcut.real)
            # A convolution's features are on the second axis, and its positions are not tokens.
            if reading.rows is None and far.ndim == 3 and not (layers and layers[-1].convolves):
                reading.rows = far.new_ones(far.shape[:2].numel(), dtype=torch.bool)
        if reading.rows is None or not reading.rows.any():
            reading.rows = None
            reading.fields |= _pooled(near, far, joined)
        else:
            reading.rows, medians = _by_token(near, far, joined, reading.rows)
            reading.fields |= medians
        result = call.run()
        reading.edge = _edge_of(result)
        reading.fields["projected"] = bool(merge.route.projection)
        self.readings.append(reading)
        return result


def _read_sum(reading: Reading, call: Call) -> tuple[Tensor, ...]:
    """Notes the kind and the terms, and gives the shortcut's and the branch's values."""
    merge, (first, second, *rest) = reading.merge, call.operands
    (swapped,) = merge.places["shortcut"]
    gate, carry = gate_on(merge.branch, merge.route), merge.route.carry
    if call.name == "lerp":
        first, second = (1 - rest[0]) * first, rest[0] * second
        if isinstance(rest[0], Tensor):
            mean = tokens.unpadded(rest[0].detach(), merge.shortcut.real).float().mean().item()
            carry, gate = (mean, 1 - mean) if swapped else (1 - mean, mean)
    elif (factor := call.kwargs.get("alpha", 1) * (1 if call.name == "add" else -1)) != 1:
        second = factor * second
    near, far = (second, first) if swapped else (first, second)
    reading.terms = {"shortcut": [_summand(near)], "branch": [_summand(far)]}
    kind = "add" if gate is None and carry is None else "gate"
    reading.fields = {"kind": kind, "gate": gate, "carry": carry}
    return torch.broadcast_tensors(near.detach(), far.detach())


def _read_join(reading: Reading, call: Call) -> tuple[Tensor, ...]:
    tensors, axis, places = call.operands, call.axis, reading.merge.places
    ends = list(accumulate(t.shape[axis] if t.numel() else 0 for t in tensors))

    def term(place: int) -> Term:
        length, dtype = tensors[place].shape[axis], tensors[place].dtype
        start = ends[place] - length
        return Term(_edge_of(tensors[place]), lambda g: g.narrow(axis, start, length).to(dtype))

    nearest = places["shortcut"][0]
    reading.terms = {"shortcut": [term(nearest)], "branch": [*map(term, places["branch"])]}
    reading.fields = {"kind": "concat"}
    return tuple(torch.cat([tensors[p].detach() for p in side], axis) for side in places.values())


def _summand(tensor: Tensor) -> Term:
    shape, dtype = tensor.shape, tensor.dtype
    return Term(_edge_of(tensor), lambda gradient: gradient.sum_to_size(shape).to(dtype))


def _pooled(shortcut: Tensor, branch: Tensor, joined: bool) -> dict[str, float | None]:
    near, far = (norm(term) / math.sqrt(term.numel() or 1) for term in (shortcut, branch))
    cosine = None
    if 0 < near * far < math.inf and not (joined or shortcut.is_complex() or branch.is_complex()):
        cosine = (shortcut.float() / near * branch.float()).mean().item() / far
    return {"shortcut_size": near, "branch_size": far, "cosine": cosine}


def _by_token(shortcut: Tensor, branch: Tensor, joined: bool, rows: Tensor) -> tuple[Tensor, dict]:
    """Those of `rows` that have no massive activation, and the medians over them."""
    near, far = tokens.norms(shortcut, rows), tokens.norms(branch, rows)
    merged = near.hypot(far) if joined else tokens.norms(shortcut.float() + branch.float(), rows)
    huge = tokens.massive(merged)
    share = (merged[huge].square().sum() / merged.square().sum()).item() if huge.any() else None
    usual = ~(huge | tokens.massive(near))
    usual = usual if usual.any() else ~usual
    rows = rows.masked_scatter(rows, usual.to(rows.device))
    near, far = near[usual], far[usual]
    fields = {"massive": share, "token_ratio": tokens.median(far / near)}
    if not joined:
        a, b = (term.flatten(0, -2)[rows].cpu().double() for term in (shortcut, branch))
        fields["cosine"] = tokens.median((a * b).sum(1) / (near * far))
    return rows, fields | {
        "shortcut_size": tokens.typical_size(near, shortcut.shape[-1]),
        "branch_size": tokens.typical_size(far, branch.shape[-1]),
    }


def norm(*tensors: Tensor) -> float:
    def one(tensor: Tensor) -> float:
        quick = torch.linalg.vector_norm(_real(tensor)).item()
        # Squares can leave float32's range long before the numbers do.
        return quick if 1e-12 < quick < math.inf else _real(tensor, wide=True).norm().item()

    return math.hypot(*map(one, tensors))


def _real(tensor: Tensor, *, wide: bool = False) -> Tensor:
    tensor = tensor.detach().abs() if tensor.is_complex() else tensor.detach()
    return tensor.cpu().double() if wide else tensor.float()


def _edge_of(tensor: Tensor) -> Any:
    try:
        return get_gradient_edge(tensor) if tensor.requires_grad else None
    except (AssertionError, AttributeError):  # a view made without gradients claims to have them
        return None
