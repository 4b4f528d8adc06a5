"""Segmentation as a task: train on random tiles, and score whole images."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.datasets.masks import UNLABELLED
from skipnb.datasets.segmentation import Splits
from skipnb.errors import OptionError
from skipnb.models.segmenter import Segmenter
from skipnb.segmentation import displacement, predict, standardised, weight_map
from skipnb.segmentation.deformation import mirrored
from skipnb.segmentation.own import as_segmenter
from skipnb.tasks.task import Settings


class Tiles:
    """Images of any sizes lie end to end on the device, and one gather cuts a batch from them."""

    examples = 1024  # an epoch's tiles
    targets = "masks"

    def __init__(
        self, data: Splits, model: nn.Module, recipe: Settings, device: torch.device
    ) -> None:
        self.model, self.recipe, train = as_segmenter(model), recipe, data.train
        self.splits = {name: (part.images, part.masks) for name, part in vars(data).items()}
        self.margin = 0 if self.model.padded else self.model.context
        self.side = self.model.output_side(recipe.tile) + 2 * self.margin
        self.sizes = torch.tensor([mask.shape for mask in train.masks])
        areas = self.sizes.prod(1)
        self.places = torch.cat([(areas.cumsum(0) - areas)[:, None], self.sizes], 1).to(device)
        weights = (
            weight_map(m, w0=recipe.border_weight, balance=recipe.balance) for m in train.masks
        )
        self.weights = torch.cat([weight.flatten() for weight in weights]).to(device)
        self.classes = torch.cat([mask.flatten() for mask in train.masks]).to(device)
        self.pixels = torch.cat([standardised(i).flatten(1).T for i in train.images]).to(device)

    @classmethod
    def check(cls, data: Splits, model: nn.Module, recipe: Settings) -> tuple[list, list]:
        for name, part in vars(data).items():
            if all((mask == UNLABELLED).all() for mask in part.masks):
                raise OptionError(f"The {name} masks have no labelled pixel.")
        _check_channels(as_segmenter(model), data, recipe.tile)
        return [data.train.images[0][:, :8, :8]], [data.train.masks[0][:8, :8]]

    def plan(self, batch_size: int, generator: torch.Generator) -> Tensor:
        """A tile is an image, a corner, three coin flips and a 3×3 grid of displacements."""
        count = self.examples // batch_size * batch_size
        image = torch.multinomial(self.sizes.prod(1).float(), count, True, generator=generator)
        # By its centre, so that every network is scored on the same places.
        centre = (torch.rand(count, 2, generator=generator) * self.sizes[image]).floor()
        flips = torch.randint(2, (count, 3), generator=generator) * self.recipe.augment
        coarse = torch.randn(count, 18, generator=generator) * self.recipe.elastic
        if self.recipe.resample:  # the same displacement at all nine points
            coarse += (torch.rand(count, 2, generator=generator) - 0.5).repeat_interleave(9, 1)
        choices = torch.cat([image[:, None], centre - self.side // 2, flips, coarse], 1)
        return choices.view(-1, batch_size, choices.shape[1])

    def batch(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        """The targets hold each pixel's class and its weight."""
        image, corner, flips, coarse = choices.split([1, 2, 3, 18], 1)
        steps = torch.arange(self.side, device=choices.device).float()
        grid = torch.stack(torch.meshgrid(steps, steps, indexing="ij"))
        flips = flips[:, :, None, None] == 1
        grid = torch.where(flips[:, :2], self.side - 1 - grid, grid)
        grid = torch.where(flips[:, 2:], grid.flip(1), grid) + corner[:, :, None, None]
        start, height, width = self.places[image[:, 0].long()].T[:, :, None, None]

        def index(at: Tensor, down: int = 0, right: int = 0) -> Tensor:
            rows, columns = at.long().unbind(1)
            return start + mirrored(rows + down, height) * width + mirrored(columns + right, width)

        if self.recipe.elastic or self.recipe.resample:
            grid = grid + displacement(coarse.view(-1, 2, 3, 3), self.side)
            low = grid.floor()
            down, right = (grid - low)[..., None].unbind(1)
            upper, lower = (
                self.pixels[index(low, row)].lerp(self.pixels[index(low, row, 1)], right)
                for row in (0, 1)
            )
            x, nearest = upper.lerp(lower, down), index(grid.round())
        else:
            x = self.pixels[nearest := index(grid)]
        scored = slice(self.margin, self.side - self.margin)
        nearest = nearest[:, scored, scored]
        targets = torch.stack([self.classes[nearest].float(), self.weights[nearest]], 1)
        return x.permute(0, 3, 1, 2), targets

    def score(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        classes, weights = targets[:, 0].long(), targets[:, 1]
        losses = F.cross_entropy(outputs.float(), classes, reduction="none")
        labelled = classes != UNLABELLED  # the rest weigh nothing, and may fill a batch
        wrong = (outputs.max(1).indices != classes) & labelled
        return {
            "loss": ((weights * losses).sum() / weights.sum().clamp(min=1e-9))[None],
            "error": (wrong.sum() / labelled.sum().clamp(min=1))[None],
        }

    def evaluate(self, model: Callable[[Tensor], Tensor], split: str) -> dict[str, Tensor]:
        """Means over all labelled pixels, unweighted, by overlap-tile inference."""
        loss, wrong, pixels = torch.zeros(1), torch.zeros(1), 0
        for image, mask in zip(*self.splits[split], strict=True):
            probabilities = predict(self.model, image, tile=512)
            labelled = mask != UNLABELLED
            right = probabilities.gather(0, (mask * labelled)[None])
            loss -= (right.clamp(min=1e-30).log() * labelled).sum()
            wrong += ((probabilities.max(0).indices != mask) & labelled).sum()
            pixels += int(labelled.sum())
        return {"loss": loss / pixels, "error": wrong / pixels}


def _check_channels(model: Segmenter, data: Splits, tile: int) -> None:
    train = data.train
    wanted = (
        f"These images and masks need in_channels={train.channels} and "
        f"num_classes={train.num_classes}"
    )
    if model.in_channels != train.channels:
        raise OptionError(f"{wanted}, but the network takes {model.in_channels} channel(s).")
    side = model.output_side(tile) + (0 if model.padded else 2 * model.context)
    blank = next(model.parameters()).new_zeros(1, train.channels, side, side)
    if (outputs := model(blank).shape[1]) < train.num_classes:
        raise OptionError(f"{wanted}, but the network gives {outputs} class(es).")
