"""Watches every torch call of a forward pass, builds the graph, and meets each skip."""

import sys
import weakref
from collections import Counter
from collections.abc import Callable
from itertools import permutations
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from skipnb.auditing import operations as ops
from skipnb.auditing import spellings, tokens
from skipnb.auditing.graph import Layer, Node, skip_between, without_side_inputs
from skipnb.auditing.merges import Call, Merge, recognise


class Tracer(TorchFunctionMode):
    """Subclasses say what happens at a skip."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.names = {id(part): name or type(part).__name__ for name, part in model.named_modules()}
        self.owners = {id(w): name.rpartition(".")[0] for name, w in model.named_parameters()}
        self.start([])

    def start(self, inputs: Any, real: dict[int, Tensor] | None = None) -> None:
        """Forget the last pass. `real` is what `tokens.real_positions` gives."""
        self.count = 0
        self.met: Counter[str] = Counter()
        self.layers: list[Layer] = []
        self.nodes: dict[int, tuple[weakref.ref, Node]] = {}
        self.stacks: dict[Node, Call] = {}
        self.hidden: dict[str, None] = {}  # calls that could not be seen into
        self.doubtful: dict[str, None] = {}  # and those that join two routes, but are no merge
        for tensor in ops.input_tensors(inputs):
            node = self._new(tensor, live=True)
            node.inherit([], learned=False)
            node.real = (real or {}).get(id(tensor))

    def merge(self, merge: Merge, call: Call) -> Any:
        return call.run()

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, ops.name_of(function)
        if name in ("get", "size", "dim"):  # mostly questions about shape, and very frequent
            result = function(*args, **kwargs)
            if not isinstance(result, Tensor):
                return result
        call = Call(function, name, args, kwargs)
        tensors = list(ops.tensors_in([args, [v for k, v in kwargs.items() if k != "out"]]))
        tensors = [] if ops.is_fresh(name) else tensors[: 1 if name in ops.CARRIERS else None]
        parents = [self.node(tensor) for tensor in tensors]
        if plain := self._respelled(call, parents):
            with self:
                return plain()
        # Before the call, which may overwrite an operand.
        if merge := recognise(call, self.node) if name in ops.MERGES else None:
            merge.module = self._running_module()
            self.met[merge.module] += 1
            merge.number = self.met[merge.module]
        result = self.merge(merge, call) if merge else call.run()
        for output in ops.tensors_in(args[0] if name == "setitem" else result):
            self._record(name, tensors, parents, output, merge)
            if output._base is not None and ops.is_in_place(function):
                base = self.node(output._base)
                self._record("", [], [base, self.node(output)], output._base, None)
        if name in ops.SELECTIONS or ops.is_foreign(function):
            self._note_unread(call, parents, result)
        return result

    def _respelled(self, call: Call, parents: list[Node]) -> spellings.Plain | None:
        def flows(value: Any) -> bool:
            return isinstance(value, Tensor) and self.node(value).live and ops.is_continuous(value)

        if call.name in spellings.FUSED:
            return spellings.unfused(call, flows)
        if call.name in spellings.REDUCTIONS and parents[0] in self.stacks:
            return spellings.unstacked(call, self.stacks.pop(parents[0]))
        return None

    def _note_unread(self, call: Call, parents: list[Node], result: Any) -> None:
        foreign, some = ops.is_foreign(call.function), parents[:8]  # a stack may have thousands
        if foreign:
            joins = any(p.live for p in parents) and sum(p.live or p.weight for p in parents) > 1
        else:
            joins = any(skip_between(*pair) for pair in permutations(some, 2))
        if joins:
            noted = self.hidden if foreign else self.doubtful
            noted[f"{call.name}, in {self._running_module()}"] = None
            if call.name == "stack":
                self.stacks[self.node(result)] = call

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
        node.owner = weights[0].owner if weights else ""
        streams = [merge.shortcut] if merge else parents
        node.real = next((p.real for p in streams if p.real is not None), None)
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
        if learned:
            self.layers.append(Layer(node, node.owner, name.startswith("conv")))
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
        node.gate = tokens.unpadded(opening.detach(), signal.real).float().mean().item()
        node.gates_itself = bool(signal.bit & gate.ancestors)

    def node(self, tensor: Tensor) -> Node:
        reference, node = self.nodes.get(id(tensor), (None, None))
        if node is None or reference is None or reference() is not tensor:
            node = Node(size=tensor.numel(), weight=isinstance(tensor, nn.Parameter))
            node.owner = self.owners.get(id(tensor), "")
            self.nodes[id(tensor)] = weakref.ref(tensor), node
            if tensor.grad_fn is not None:
                self.hidden[f"compiled code, in or before {self._running_module()}"] = None
        return node

    def _new(self, tensor: Tensor, *, live: bool, weight: bool = False) -> Node:
        node = Node(size=tensor.numel(), live=live, weight=weight)
        if ops.is_continuous(tensor):
            node.bit, self.count = 1 << self.count, self.count + 1
        self.nodes[id(tensor)] = weakref.ref(tensor), node
        return node

    def _running_module(self) -> str:
        """The innermost on Python's stack. Hooks would slow every layer down."""
        frame: Any = sys._getframe()
        while frame := frame.f_back:
            code = frame.f_code
            first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
            if name := self.names.get(id(first)):
                return name
        return next(iter(self.names.values()))
