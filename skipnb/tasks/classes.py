"""A task gives the training loop its batches, loss and metrics."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.datasets import Images
from skipnb.errors import OptionError


class Task(Protocol):
    examples: int

    @property
    def splits(self) -> Mapping[str, tuple[Any, Any]]:
        """The inputs and targets of "train" and "test"."""

    def plan(self, batch_size: int, generator: torch.Generator) -> Tensor:
        """All of an epoch's random choices, one row a step: a step itself draws nothing."""

    def batch(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Inputs and targets for one row of the plan."""

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The "loss" and other means over the batch, one value for each member of a stack."""

    def evaluate(self, model: Callable[[Tensor], Tensor], split: str) -> dict[str, Tensor]:
        """The scores on all of "train" or "test"."""


class Classification:
    """The whole data set lives on the device, and is augmented there a batch at a time."""

    def __init__(self, images: Images, device: torch.device, *, augment: bool = False) -> None:
        self.splits = {
            "train": (images.train_x.to(device), images.train_y.to(device)),
            "test": (images.test_x.to(device), images.test_y.to(device)),
        }
        x, _ = self.splits["train"]
        self.examples = len(x)
        if augment and x.ndim != 4:
            raise OptionError("Augmentation needs images, not flat rows: use Data(flat=False).")
        self.shift = x.shape[-1] // 8 if augment else 0
        self.padded = (
            F.pad(x, [self.shift] * 4).permute(0, 2, 3, 1).contiguous() if augment else None
        )

    def plan(self, batch_size: int, generator: torch.Generator) -> Tensor:
        order = torch.randperm(self.examples, generator=generator)
        top, left = torch.randint(2 * self.shift + 1, (2, self.examples), generator=generator)
        mirror = torch.randint(2, (self.examples,), generator=generator)
        choices = torch.stack([order, top, left, mirror], dim=1)
        return choices[: self.examples // batch_size * batch_size].view(-1, batch_size, 4)

    def batch(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        x, y = self.splits["train"]
        index, top, left, mirror = choices.unbind(1)
        if self.padded is None:
            return x[index], y[index]
        rows = top[:, None] + torch.arange(x.shape[2], device=x.device)
        columns = left[:, None] + torch.arange(x.shape[3], device=x.device)
        columns = torch.where(mirror[:, None] == 1, columns.flip(1), columns)
        # One gather crops and mirrors every image, and leaves the channels last.
        crops = self.padded[index[:, None, None], rows[:, :, None], columns[:, None, :]]
        return crops.permute(0, 3, 1, 2), y[index]

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        logits = outputs.float().reshape(-1, *outputs.shape[-2:])  # members × batch × classes
        targets = targets.expand(len(logits), -1)
        return {
            "loss": F.cross_entropy(logits.transpose(1, 2), targets, reduction="none").mean(1),
            "error": (logits.argmax(2) != targets).float().mean(1),
        }

    @torch.no_grad()
    def evaluate(self, model: Callable[[Tensor], Tensor], split: str) -> dict[str, Tensor]:
        x, y = self.splits[split]
        size = 128 if x.is_cpu else 1000  # a CPU is fastest on what fits its cache
        return self.score(torch.cat([model(part) for part in x.split(size)], -2), y)


class NextCharacter(Classification):
    """Every position of a window is an example. The loss is in nats a character."""

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return super().score(outputs.flatten(0, 1), targets.flatten())

    @torch.no_grad()
    def evaluate(self, model: Callable[[Tensor], Tensor], split: str) -> dict[str, Tensor]:
        x, y = self.splits[split]
        parts = zip(x.split(128), y.split(128), strict=True)
        scores = [(len(part) / len(x), self.score(model(part), own)) for part, own in parts]
        return {n: torch.stack([share * s[n] for share, s in scores]).sum(0) for n in scores[0][1]}
