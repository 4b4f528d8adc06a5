"""Running a model with chosen terms of its skips set to zero."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from skipnb.auditing import operations as ops
from skipnb.auditing.merges import Call, Merge
from skipnb.auditing.tracing import Tracer
from skipnb.errors import OptionError

SIDES = ("branch", "shortcut")
Cut = tuple[str, int, str]  # a module, which of its skips, and which side
_CUTTERS: dict[int, "Cutter"] = {}  # by the model's id, while a block lasts


class Cutter(Tracer):
    """It finds the skips afresh in every pass, so the inputs' shapes and any cache may change."""

    def __init__(self, model: nn.Module, cuts: Iterable[Cut] = ()) -> None:
        super().__init__(model)
        self.cuts = set(cuts)

    def merge(self, merge: Merge, call: Call) -> Any:
        sides = [side for side in SIDES if (merge.module, merge.number, side) in self.cuts]
        if not sides:
            return call.run()
        operands = call.operands
        for place in (place for side in sides for place in merge.places[side]):
            overwritten = place == 0 and ops.is_in_place(call.function)
            operands[place] = (
                operands[0].zero_() if overwritten else torch.zeros_like(operands[place])
            )
        options = {k: v for k, v in call.kwargs.items() if k in ("alpha", "dim", "axis", "out")}
        args = (operands, *call.args[1:]) if call.name in ops.JOINS else operands
        return call.function(*args, **options)


@contextmanager
def cutting(model: nn.Module, cuts: set[Cut]) -> Iterator[None]:
    """Nested blocks share a cutter, since a second would not see the skips that the first cut."""
    with ExitStack() as stack:
        if id(model) not in _CUTTERS:
            _CUTTERS[id(model)] = Cutter(model)
            stack.callback(_CUTTERS.pop, id(model))
            stack.enter_context(following(model, _CUTTERS[id(model)]))
        cutter = _CUTTERS[id(model)]
        if missing := {module for module, *_ in cuts} - {*cutter.names.values()}:
            raise OptionError(f"This model has no {min(missing)}. Give the one that was audited.")
        stack.callback(setattr, cutter, "cuts", cutter.cuts)
        cutter.cuts = cutter.cuts | cuts
        yield


@contextmanager
def following(model: nn.Module, tracer: Tracer) -> Iterator[None]:
    """Trace each call of the model, or of a part of it, as `generate` calls an encoder alone."""
    depth = 0
    running = ExitStack()

    def enter(part: nn.Module, args: tuple, kwargs: dict) -> None:
        nonlocal depth
        depth += 1
        if depth == 1:
            tracer.start([args, kwargs])
            running.enter_context(tracer)

    def leave(*_: Any) -> None:
        nonlocal depth
        depth -= 1
        if not depth:
            running.close()

    with ExitStack() as hooks:
        hooks.callback(running.close)  # Ctrl-C skips even the hooks that are always called
        for part in model.modules():
            hooks.enter_context(
                part.register_forward_pre_hook(enter, prepend=True, with_kwargs=True)
            )
            hooks.enter_context(part.register_forward_hook(leave, always_call=True))
        yield
