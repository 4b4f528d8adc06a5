"""The flow of data through one forward pass, and the test of whether a merge is a skip."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

LONGEST_SHORTCUT = 24  # operations


@dataclass(slots=True, eq=False)
class Node:
    """A tensor at one moment. A set of nodes is an integer with a bit each, for speed."""

    bit: int = 0  # 0 for what cannot be a fork: parameters, buffers, and all but floating point
    size: int = 0
    live: bool = False  # depends on the model's inputs
    weight: bool = False  # depends on parameters, and not on the inputs
    deep: bool = False  # has passed a learned layer
    ancestors: int = 0  # itself included
    learned: int = 0  # the ancestors that reach it through a learned layer
    source: "Node | None" = None  # where it came from, if a shortcut may take that step
    projection: int = 0  # the number of weights in that step
    is_gate: bool = False  # a sigmoid, perhaps shifted, scaled or reshaped
    gate: float | None = None  # the mean of the gate that it was just multiplied by
    gates_itself: bool = False  # that gate was computed from the very tensor that it multiplied
    owner: str = ""  # for a weight, the module that holds it
    real: Any = None  # for a stream of tokens, which are not padding: (batch, length)
    edge: Any = None  # its place in autograd's graph, which survives a change in place

    def inherit(self, parents: Sequence["Node"], *, learned: bool) -> None:
        for parent in parents:
            self.ancestors |= parent.ancestors
            self.learned |= parent.ancestors if learned else parent.learned
            self.deep |= learned or parent.deep
        self.ancestors |= self.bit


@dataclass(frozen=True)
class Route:
    """A shortcut, from the tensor where it parts from its branch."""

    fork: Node
    projection: int
    carry: float | None


def shortcut_route(shortcut: Node, branch: Node) -> Route | None:
    """Walks back along light steps to the first tensor that `branch` also comes from."""
    node: Node | None = shortcut
    projection, carry = 0, None
    for _ in range(LONGEST_SHORTCUT):
        if node is None or not node.bit:
            break
        if node.bit & branch.ancestors:
            return Route(node, projection, carry) if node.bit & branch.learned else None
        if projection and node.projection:
            break
        projection, carry = projection or node.projection, node.gate if carry is None else carry
        node = node.source
    return None


def skip_between(shortcut: Node, branch: Node) -> Route | None:
    """If either could be the other's shortcut, the lighter is; of two alike, neither."""
    route = shortcut_route(shortcut, branch)
    if route and route.projection:
        rival = shortcut_route(branch, shortcut)
        return None if rival and rival.projection <= route.projection else route
    return route


def without_side_inputs(operands: Sequence[Node]) -> list[Node]:
    """Of the two operands of some arithmetic, drops a bias, mask, position or conditioning vector.

    Were it kept as an ancestor, adding it again in a later layer would look like a skip.
    """
    if len(operands) != 2 or operands[0].ancestors & operands[1].ancestors:
        return list(operands)
    first, second = ((n.live, bool(n.bit), not n.weight, n.size, n.deep) for n in operands)
    if first == second and operands[0].deep:
        return list(operands)
    return [operands[0] if first >= second else operands[1]]


@dataclass(frozen=True)
class Layer:
    """One use of learned weights."""

    output: Node
    owner: str
    convolves: bool


def layers_between(fork: Node, branch: Node, layers: Sequence[Layer]) -> list[Layer]:
    recent = takewhile(lambda layer: layer.output.bit > fork.bit, reversed(layers))
    inside = [
        x for x in recent if x.output.bit & branch.ancestors and fork.bit & x.output.ancestors
    ]
    return inside[::-1]


def branch_name(module: str, layers: Sequence[Layer]) -> str:
    """The one module that holds all of a branch's weights; failing that, its first and its last."""
    paths = [layer.owner.split(".") for layer in layers if layer.owner]
    if not paths:
        return module
    shared = [parts[0] for parts in takewhile(lambda p: len({*p}) == 1, zip(*paths, strict=False))]
    if shared and not f"{module}.".startswith(".".join(shared) + "."):
        return ".".join(shared)
    ends = dict.fromkeys(p[len(shared)] for p in (paths[0], paths[-1]) if len(p) > len(shared))
    return ".".join([*shared, "+".join(ends)]).strip(".")


def gate_on(branch: Node, route: Route) -> float | None:
    """The mean of a gate among the branch's last light steps. Squeeze-and-excitation is not one."""
    node: Node | None = branch
    for _ in range(LONGEST_SHORTCUT):
        if node is None or node is route.fork or node.projection:
            break
        if node.gate is not None and (route.carry is not None or not node.gates_itself):
            return node.gate
        node = node.source
    return None
