"""One call that merges a shortcut with a branch: recognising it, measuring it, and cutting it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import get_gradient_edge
from torch.overrides import TorchFunctionMode

from skipnb.auditing import operations as ops
from skipnb.auditing.graph import Node, Route, gate_on, skip_between


@dataclass(frozen=True)
class Term:
    """What one operand puts into the merge."""

    edge: Any
    share_of: Callable[[Tensor], Tensor]  # its part of the gradient at the merge's output


@dataclass
class Merge:
    kind: str
    route: Route
    shortcut: Node
    places: dict[str, list[int]]  # among the call's operands, of the "shortcut" and the "branch"
    terms: dict[str, list[Term]]
    measured: dict[str, float | None] = field(default_factory=dict)
    call: tuple[tuple, int] = ((), 0)  # its signature, and which call with that signature it is
    module: str = ""
    edge: Any = None

    def branch_gradient(self, gradient: Tensor | None) -> float | None:
        """Of the norms that the two routes bring back to the fork, the branch's share."""
        unlinked = all(term.edge is None for term in self.terms["branch"])
        if gradient is None or self.route.fork.edge is None or unlinked:
            return None
        shortcut, branch = (self._brought_back(terms, gradient) for terms in self.terms.values())
        return branch / (branch + shortcut) if branch + shortcut else None

    def _brought_back(self, terms: list[Term], gradient: Tensor) -> float:
        fork, terms = self.route.fork.edge, [term for term in terms if term.edge is not None]
        edges, shares = [t.edge for t in terms], [t.share_of(gradient) for t in terms]
        if not terms or edges == [fork]:
            return norm(*shares)
        (total,) = torch.autograd.grad(edges, [fork], shares, retain_graph=True, allow_unused=True)
        return 0.0 if total is None else norm(total)


def recognise(name: str, args: tuple, kwargs: dict, node: Callable[[Tensor], Node]) -> Merge | None:
    operands = ops.merge_operands(name, args, kwargs)
    if name in ops.JOINS:
        axis = args[1] if len(args) > 1 else kwargs.get("dim", kwargs.get("axis", 0))
        return _join(operands, [node(tensor) for tensor in operands], axis)
    if not all(isinstance(operand, Tensor) for operand in operands[:2]):
        return None
    nodes = [node(tensor) for tensor in operands[:2]]
    # F(x) − x is no skip: it is half of a highway gate, or a loss.
    orders = ((0, 1),) if name.startswith("sub") else ((0, 1), (1, 0))
    readings = [(r, n, f) for n, f in orders if (r := skip_between(nodes[n], nodes[f]))]
    if not readings:
        return None
    # A gate that reads the branch makes the shortcut descend from it. The true fork is earlier.
    route, near, far = min(readings, key=lambda reading: reading[0].fork.bit)
    if route.projection and nodes[near].size < nodes[far].size:
        return None  # a head of one output, broadcast over another head
    gate, carry = gate_on(nodes[far], route), route.carry
    first, second = operands[:2]
    if name == "lerp":
        first, second = (1 - operands[2]) * first, operands[2] * second
        if isinstance(operands[2], Tensor):
            mean = operands[2].detach().float().mean().item()
            carry, gate = (mean, 1 - mean) if near else (1 - mean, mean)
    elif (factor := kwargs.get("alpha", 1) * (1 if name == "add" else -1)) != 1:
        second = factor * second
    shortcut, branch = (second, first) if near else (first, second)
    terms = {"shortcut": [_summand(shortcut)], "branch": [_summand(branch)]}
    kind = "add" if gate is None and carry is None else "gate"
    merge = Merge(kind, route, nodes[near], {"shortcut": [near], "branch": [far]}, terms)
    merge.measured = _compare(shortcut.detach(), branch.detach()) | {"gate": gate, "carry": carry}
    return merge


def _join(tensors: list[Tensor], nodes: list[Node], axis: int) -> Merge | None:
    """The shortcuts are those of the newest operand that has any; the rest are the branch."""
    for newest in sorted(nodes, key=lambda node: -node.bit):
        routes = {place: skip_between(node, newest) for place, node in enumerate(nodes)}
        if found := {place: route for place, route in routes.items() if route}:
            break
    else:
        return None
    nearest = max(found, key=lambda place: found[place].fork.bit)
    others = [place for place, t in enumerate(tensors) if place not in found and t.numel()]
    ends = list(accumulate(t.shape[axis] if t.numel() else 0 for t in tensors))

    def term(place: int) -> Term:
        length, dtype = tensors[place].shape[axis], tensors[place].dtype
        start = ends[place] - length
        return Term(edge_of(tensors[place]), lambda g: g.narrow(axis, start, length).to(dtype))

    terms = {"shortcut": [term(nearest)], "branch": [term(place) for place in others]}
    places = {"shortcut": list(found), "branch": others}
    merge = Merge("concat", found[nearest], nodes[nearest], places, terms)
    for side, chosen in places.items():
        merge.measured[f"{side}_size"] = _rms(*(tensors[place] for place in chosen))
    return merge


def _summand(tensor: Tensor) -> Term:
    shape, dtype = tensor.shape, tensor.dtype
    return Term(edge_of(tensor), lambda gradient: gradient.sum_to_size(shape).to(dtype))


def _compare(shortcut: Tensor, branch: Tensor) -> dict[str, float | None]:
    near, far, cosine = _rms(shortcut), _rms(branch), None
    if 0 < near * far < math.inf and not (shortcut.is_complex() or branch.is_complex()):
        cosine = (shortcut.float() / near * branch.float()).mean().item() / far
    return {"shortcut_size": near, "branch_size": far, "cosine": cosine}


def _rms(*tensors: Tensor) -> float:
    return norm(*tensors) / math.sqrt(sum(tensor.numel() for tensor in tensors) or 1)


def norm(*tensors: Tensor) -> float:
    def one(tensor: Tensor) -> float:
        quick = torch.linalg.vector_norm(_real(tensor)).item()
        # Squares can leave float32's range long before the numbers do.
        return quick if 1e-12 < quick < math.inf else _real(tensor, wide=True).norm().item()

    return math.hypot(*map(one, tensors))


def _real(tensor: Tensor, *, wide: bool = False) -> Tensor:
    tensor = tensor.detach().abs() if tensor.is_complex() else tensor.detach()
    return tensor.cpu().double() if wide else tensor.float()


def edge_of(tensor: Tensor) -> Any:
    try:
        return get_gradient_edge(tensor) if tensor.requires_grad else None
    except (AssertionError, AttributeError):  # a view made without gradients claims to have them
        return None


def signature(name: str, args: tuple, kwargs: dict) -> tuple:
    """Calls are counted by this, so that one that only a first pass makes shifts no other."""
    return name, *(tensor.shape for tensor in ops.tensors_in([args, kwargs]))


class Cutter(TorchFunctionMode):
    """Repeats a pass, with some operands of one merging call replaced by zeros."""

    def __init__(self, call: tuple[tuple, int], places: Sequence[int]) -> None:
        super().__init__()
        (self.signature, self.number), self.places, self.calls = call, places, 0

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, ops.name_of(function)
        alike = name in ops.MERGES and signature(name, args, kwargs) == self.signature
        self.calls += alike
        if not alike or self.calls != self.number:
            return function(*args, **kwargs)
        operands = ops.merge_operands(name, args, kwargs)
        for place in self.places:
            overwritten = place == 0 and ops.is_in_place(function)
            operands[place] = (
                operands[0].zero_() if overwritten else torch.zeros_like(operands[place])
            )
        options = {k: v for k, v in kwargs.items() if k in ("alpha", "dim", "axis", "out")}
        return function(*((operands, *args[1:]) if name in ops.JOINS else operands), **options)
