"""Recognising one call that merges a shortcut with a branch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from skipnb.auditing import operations as ops
from skipnb.auditing.graph import Node, Route, skip_between


@dataclass
class Merge:
    route: Route
    shortcut: Node
    branch: Node
    places: dict[str, list[int]]  # among the call's operands, of the "shortcut" and the "branch"
    module: str = ""
    number: int = 0  # among that module's skips in this pass, from 1


@dataclass(frozen=True)
class Call:
    function: Callable
    name: str
    args: tuple
    kwargs: dict[str, Any]

    @property
    def operands(self) -> list[Any]:
        return ops.merge_operands(self.name, self.args, self.kwargs)

    @property
    def axis(self) -> int:
        """Of a concatenation, a stack or a reduction."""
        named = self.kwargs.get("dim", self.kwargs.get("axis", 0))
        return self.args[1] if len(self.args) > 1 else named

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)


def recognise(call: Call, node: Callable[[Tensor], Node]) -> Merge | None:
    operands = call.operands
    if call.name in ops.JOINS:
        return _join(operands, [node(tensor) for tensor in operands])
    if not all(isinstance(operand, Tensor) for operand in operands[:2]):
        return None
    nodes = [node(tensor) for tensor in operands[:2]]
    # F(x) − x is no skip: it is half of a highway gate, or a loss.
    orders = ((0, 1),) if call.name.startswith("sub") else ((0, 1), (1, 0))
    readings = [(r, n, f) for n, f in orders if (r := skip_between(nodes[n], nodes[f]))]
    if not readings:
        return None
    # A gate that reads the branch makes the shortcut descend from it. The true fork is earlier.
    route, near, far = min(readings, key=lambda reading: reading[0].fork.bit)
    if route.projection and nodes[near].size < nodes[far].size:
        return None  # a head of one output, broadcast over another head
    return Merge(route, nodes[near], nodes[far], {"shortcut": [near], "branch": [far]})


def _join(tensors: list[Tensor], nodes: list[Node]) -> Merge | None:
    """The shortcuts are those of the newest operand that has any, the latest fork's first."""
    for newest in sorted(nodes, key=lambda node: -node.bit):
        routes = {place: skip_between(node, newest) for place, node in enumerate(nodes)}
        if found := {place: route for place, route in routes.items() if route}:
            near = sorted(found, key=lambda place: -found[place].fork.bit)
            far = [place for place, t in enumerate(tensors) if place not in found and t.numel()]
            return Merge(found[near[0]], nodes[near[0]], newest, {"shortcut": near, "branch": far})
    return None
