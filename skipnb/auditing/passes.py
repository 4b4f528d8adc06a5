"""One traced pass over one batch, the way back, and its repeats with a cut."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from skipnb.auditing import tokens
from skipnb.auditing.batches import Batch
from skipnb.auditing.borrowing import borrowed, copied
from skipnb.auditing.cutting import Cutter
from skipnb.auditing.measuring import Measurer, Reading, norm
from skipnb.auditing.operations import tensors_in
from skipnb.auditing.skips import Skip


@dataclass
class Traced:
    model: nn.Module
    batch: Batch
    skips: list[Skip]
    places: list[tuple[str, int]]  # each skip's module, and its number there
    output: Any
    floats: list[Tensor]
    real: list[Tensor | None]  # for each of `floats`, where it is not padding
    unread: dict[str, None]
    keeps_weights: bool  # it does not write to them, so a cut needs no copy

    def cut(self, index: int, side: str) -> Any:
        """The output, with one side of one skip at zero."""
        with borrowed(self.model, share_weights=self.keeps_weights):
            args, kwargs = copied((self.batch.args, self.batch.kwargs))
            cutter = Cutter(self.model, [(*self.places[index], side)])
            cutter.start([args, kwargs])
            with cutter:
                return self.model(*args, **kwargs)

    def relative_change(self, output: Any) -> float:
        cut = _floats(output)
        if [t.shape for t in self.floats] != [t.shape for t in cut]:
            return math.nan
        before, after = (map(tokens.unpadded, both, self.real) for both in (self.floats, cut))
        # Masked logits are −∞ with or without the cut.
        pairs = [(a[~a.isinf()], b[~a.isinf()]) for a, b in zip(before, after, strict=True)]
        size = norm(*(a for a, _ in pairs))
        return norm(*(b - a for a, b in pairs)) / size if size else math.nan


def trace(model: nn.Module, batch: Batch, saving: AbstractContextManager | None = None) -> Traced:
    weights = list(model.parameters())
    with borrowed(model):
        args, kwargs = copied((batch.args, batch.kwargs), gradients=True)
        tracer = Measurer(model)
        tracer.start(
            [args, kwargs], tokens.real_positions(tokens.named_inputs(model, args, kwargs))
        )
        with saving or nullcontext(), tracer:
            try:
                output = model(*args, **kwargs)
            except RuntimeError as error:
                if "requires grad" in str(error):
                    error.add_note("audit turns gradients on: put that step under torch.no_grad().")
                raise
        readings, floats = tracer.readings, _floats(output)
        real = [tracer.node(tensor).real for tensor in floats]
        try:
            shares = _gradient_shares(readings, floats, real)
        except RuntimeError as error:
            # Some operations have no derivative, or allow only one way back. The rest still holds.
            shares = [None] * len(readings)
            overwritten = "inplace operation" in str(error) and saving is None
        else:
            overwritten = False
        keeps = all(a.equal(b) for a, b in zip(weights, model.parameters(), strict=False))
    if overwritten:
        # `x += f(x)` overwrites what the way back needs. Copies cost time, so come second.
        copying = torch.autograd.graph.saved_tensors_hooks(
            lambda t: t.detach().clone(), lambda t: t
        )
        return trace(model, batch, copying)
    skips = [
        Skip(name, reading.merge.module, branch_gradient=share, **reading.fields)
        for name, reading, share in zip(_names(readings), readings, shares, strict=True)
    ]
    places = [(reading.merge.module, reading.merge.number) for reading in readings]
    unread = tracer.hidden | ({} if skips else tracer.doubtful)
    return Traced(
        model, batch, skips, places, output, [t.detach() for t in floats], real, unread, keeps
    )


def _names(readings: list[Reading]) -> Iterator[str]:
    """Its module's; if that has several skips, its branch's; and if that is reused, a number."""
    uses = Counter(reading.merge.module for reading in readings)
    names = [r.branch if uses[r.merge.module] > 1 else r.merge.module for r in readings]
    totals, seen = Counter(names), Counter[str]()
    for name in names:
        seen[name] += 1
        yield f"{name} #{seen[name]}" if totals[name] > 1 else name


def _gradient_shares(
    readings: list[Reading], outputs: list[Tensor], real: list[Tensor | None]
) -> list[float | None]:
    """The gradient is that of a fixed random projection of the output, so it needs no labels."""
    ends = [end for end in map(tokens.unpadded, outputs, real) if end.requires_grad]
    edges = [reading.edge for reading in readings if reading.edge is not None]
    if not ends or not edges:
        return [None] * len(readings)
    generator = torch.Generator().manual_seed(0)
    directions = [torch.randn(end.shape, generator=generator).to(end) for end in ends]
    found = iter(torch.autograd.grad(ends, edges, directions, retain_graph=True, allow_unused=True))
    return [r.branch_gradient(None if r.edge is None else next(found)) for r in readings]


def _floats(output: Any) -> list[Tensor]:
    """Its floating-point tensors; or, if it has none, those that it has."""
    tensors = list(tensors_in(output))
    return [t for t in tensors if t.is_floating_point()] or [t.float() for t in tensors]
