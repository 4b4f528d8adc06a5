"""Predicting the next character of a text."""

from collections.abc import Callable

import torch
from torch import Tensor

from skipnb.tasks.classes import Classification


class NextCharacter(Classification):
    """Every position of a window is an example. The loss is in nats a character."""

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        # (N, T, vocabulary), (N, T) -> (N·T, vocabulary), (N·T,)
        return super().score(outputs.flatten(0, 1), targets.flatten())

    @torch.no_grad()
    def evaluate(self, model: Callable[[Tensor], Tensor], split: str) -> dict[str, Tensor]:
        x, y = self.splits[split]
        parts = zip(x.split(128), y.split(128), strict=True)
        scores = [(len(part) / len(x), self.score(model(part), own)) for part, own in parts]
        return {n: torch.stack([share * s[n] for share, s in scores]).sum(0) for n in scores[0][1]}
