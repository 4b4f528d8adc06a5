"""Classification with scale jitter (Simonyan and Zisserman, 2015): each crop is magnified first."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.datasets import Images
from skipnb.tasks.classes import Classification
from skipnb.tasks.task import Settings

_STEPS = 256  # a plan holds whole numbers


class ZoomedClassification(Classification):
    """A seed gives the same order, shifts and flips as it does without the zoom."""

    def __init__(
        self, data: Images, model: nn.Module, recipe: Settings, device: torch.device
    ) -> None:
        super().__init__(data, model, recipe, device)
        least, most = recipe.zoom
        self.factors = torch.linspace(least, most, _STEPS, device=device)

    def plan(self, batch_size: int, generator: torch.Generator) -> Tensor:
        choices = super().plan(batch_size, generator)
        zoom = torch.randint(_STEPS, (*choices.shape[:2], 1), generator=generator)
        return torch.cat([choices, zoom], dim=2)

    def batch(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        x, y = self.splits["train"]
        index, top, left, mirror, zoom = choices.unbind(1)
        seen = 1 / self.factors[zoom, None]  # the share of the image's side that the crop spans
        rows = self._positions(x.shape[2], top, seen)
        columns = self._positions(x.shape[3], left, seen)
        columns = torch.where(mirror[:, None] == 1, columns.flip(1), columns)
        grid = torch.stack(torch.broadcast_tensors(columns[:, None, :], rows[:, :, None]), dim=3)
        return F.grid_sample(x[index], grid, align_corners=False), y[index]

    def _positions(self, side: int, start: Tensor, seen: Tensor) -> Tensor:
        """(N, side): where the crops' pixels lie along an axis whose ends are −1 and 1."""
        pixels = (2 * torch.arange(side, device=seen.device) + 1) / side - 1
        # At any zoom, the outermost crop overhangs the image by the usual shift.
        furthest = 1 - seen + 2 * self.shift / side
        return seen * pixels + furthest * (start[:, None] - self.shift) / max(self.shift, 1)
