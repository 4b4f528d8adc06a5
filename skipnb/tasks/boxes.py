"""Detection as a task: each cell says whether it lies in an object, and where the box is."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.datasets import Segmentation, Splits
from skipnb.detection.boxes import targets_of
from skipnb.errors import OptionError
from skipnb.models.transfer import Detector
from skipnb.segmentation import standardised
from skipnb.tasks.masks import Tiles
from skipnb.tasks.task import Settings


class Boxes:
    examples, targets = Tiles.examples, "boxes"

    def __init__(
        self, data: Splits, model: nn.Module, recipe: Settings, device: torch.device
    ) -> None:
        self.splits = {name: (part.images, part.masks) for name, part in vars(data).items()}
        self.tiles = {name: _tiles(part, recipe.tile, device) for name, part in vars(data).items()}

    @classmethod
    def check(cls, data: Splits, model: nn.Module, recipe: Settings) -> tuple[list, list]:
        if recipe.augment or recipe.elastic or recipe.tile % Detector.stride:
            raise OptionError("A detector takes no augmentation, and tiles of a multiple of 4.")
        if any(mask.min() < 0 for mask in (*data.train.masks, *data.test.masks)):
            raise OptionError("A detector cannot leave unlabelled pixels out. Give them a class.")
        if next(model.parameters()).shape[1] != data.train.channels:
            raise OptionError(f"These images need in_channels={data.train.channels}.")
        return list(data.train.images[:1]), list(data.train.masks[:1])

    def plan(self, batch_size: int, generator: torch.Generator) -> Tensor:
        shape = self.examples // batch_size, batch_size
        return torch.randint(len(self.tiles["train"][0]), shape, generator=generator)

    def batch(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        x, y = self.tiles["train"]
        return x[choices], y[choices]

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The error is the share of cells put on the wrong side of a centrality of ½."""
        logits, centrality = outputs[:, 0].float(), targets[:, 0]
        misplaced = (outputs[:, 1:].float() - targets[:, 1:]).abs().mean(1)
        placing = (centrality * misplaced).sum() / centrality.sum().clamp(min=1)
        return {
            "loss": (F.binary_cross_entropy_with_logits(logits, centrality) + placing)[None],
            "error": ((logits > 0) != (centrality > 0.5)).float().mean()[None],
        }

    @torch.no_grad()
    def evaluate(self, model: Callable[[Tensor], Tensor], split: str) -> dict[str, Tensor]:
        x, y = self.tiles[split]
        return self.score(torch.cat([model(part) for part in x.split(8)]), y)


def _tiles(data: Segmentation, side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    def cut(maps: Tensor, side: int) -> Tensor:
        return maps.unfold(1, side, side).unfold(2, side, side).flatten(1, 2).transpose(0, 1)

    x, y = [], []
    for name, image, mask in zip(data.names, data.images, data.masks, strict=True):
        height, width = (length // side * side for length in mask.shape)
        if not height * width:
            raise OptionError(f"{name} is smaller than a tile of {side}×{side}. Lower `tile`.")
        cells = targets_of(mask)[:, : height // Detector.stride, : width // Detector.stride]
        x.append(cut(standardised(image), side))
        y.append(cut(cells, side // Detector.stride))
    return torch.cat(x).to(device), torch.cat(y).to(device)
