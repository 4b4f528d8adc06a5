"""Watches every torch call of a forward pass, builds the graph, and notes each skip."""

import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from skipnb.auditing import operations as ops
from skipnb.auditing.graph import Node, without_side_inputs
from skipnb.auditing.merges import Merge, edge_of, recognise, signature


class Tracer(TorchFunctionMode):
    def __init__(self, inputs: Iterable[Tensor], where: Callable[[], str]) -> None:
        super().__init__()
        self.where, self.count = where, 0
        self.calls: Counter[tuple] = Counter()
        self.merges: list[Merge] = []
        self.nodes: dict[int, tuple[weakref.ref, Node]] = {}
        for tensor in inputs:
            self._new(tensor, live=True).inherit([], learned=False)

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, ops.name_of(function)
        if name in ("get", "size", "dim"):  # mostly questions about shape, and very frequent
            result = function(*args, **kwargs)
            if not isinstance(result, Tensor):
                return result
        tensors = list(ops.tensors_in([args, [v for k, v in kwargs.items() if k != "out"]]))
        tensors = [] if ops.is_fresh(name) else tensors[: 1 if name in ops.CARRIERS else None]
        parents = [self._node(tensor) for tensor in tensors]
        merge = None
        if name in ops.MERGES:  # before the call, which may overwrite an operand
            self.calls[key := signature(name, args, kwargs)] += 1
            merge = recognise(name, args, kwargs, self._node)
        result = function(*args, **kwargs)
        for output in ops.tensors_in(args[0] if name == "setitem" else result):
            self._record(name, tensors, parents, output, merge)
            if output._base is not None and ops.is_in_place(function):
                base = self._node(output._base)
                self._record("", [], [base, self._node(output)], output._base, None)
        if merge:
            merge.call, merge.module = (key, self.calls[key]), self.where()
            merge.edge = edge_of(result)
            self.merges.append(merge)
        return result

    def _record(
        self,
        name: str,
        tensors: list[Tensor],
        parents: list[Node],
        out: Tensor,
        merge: Merge | None,
    ) -> None:
        live, weights = any(p.live for p in parents), [p for p in parents if p.weight]
        node = self._new(out, live=live, weight=bool(weights) and not live)
        if not node.bit:
            return
        if merge:
            node.inherit(parents, learned=False)
            node.source = merge.shortcut if name in ops.SUMS else None
            return
        arithmetic = name in ops.ARITHMETIC
        kept = without_side_inputs(parents) if arithmetic else parents
        learned = name in ops.LEARNED and bool(weights)
        node.inherit(kept, learned=learned)
        flowing = [p for p in kept if p.live and p.bit] or [p for p in kept if p.bit][:1]
        if len(flowing) == 1 and (arithmetic or (name and ops.is_light(name, tensors[0], out))):
            node.source = flowing[0]
            node.projection = max(p.size for p in weights) if learned else 0
            node.is_gate = flowing[0].is_gate and not learned
        node.is_gate |= name in ops.SIGMOIDS
        if name in ops.PRODUCTS and sum(p.is_gate for p in parents) == 1 and len(parents) == 2:
            place = parents[1].is_gate
            self._gated(node, parents[not place], parents[place], tensors[place])

    @staticmethod
    def _gated(node: Node, signal: Node, gate: Node, opening: Tensor) -> None:
        if not signal.bit or (signal.bit & gate.ancestors and not signal.bit & gate.learned):
            return  # x·σ(x) is an activation
        node.source, node.is_gate = signal, False
        node.gate = opening.detach().float().mean().item()
        node.gates_itself = bool(signal.bit & gate.ancestors)

    def _node(self, tensor: Tensor) -> Node:
        reference, node = self.nodes.get(id(tensor), (None, None))
        if node is None or reference is None or reference() is not tensor:
            node = Node(size=tensor.numel(), weight=isinstance(tensor, nn.Parameter))
            self.nodes[id(tensor)] = weakref.ref(tensor), node
        if node.bit and node.edge is None:
            node.edge = edge_of(tensor)
        return node

    def _new(self, tensor: Tensor, *, live: bool, weight: bool = False) -> Node:
        node = Node(size=tensor.numel(), live=live, weight=weight)
        if ops.is_continuous(tensor):
            node.bit, self.count = 1 << self.count, self.count + 1
        self.nodes[id(tensor)] = weakref.ref(tensor), node
        return node
