"""How to train: the optimiser, its schedule, and for how long."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import torch

from skipnb.errors import OptionError, require_choice, require_counts

SCHEDULES = ("constant", "one-cycle", "exponential", "steps", "cosine")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """SGD with momentum, or AdamW, for so many epochs or so many steps.

    Args:
        epochs: Passes over the training set, each without its last short batch.
        steps: The number of updates. Give this or `epochs`.
        batch_size: Examples a step.
        lr: The learning rate, at the schedule's highest.
        momentum: SGD's momentum, or AdamW's β₁.
        nesterov: Whether SGD uses Nesterov's method.
        weight_decay: Applied to every parameter.
        schedule: "constant", "one-cycle", "exponential", "cosine" or "steps".
        decay: The rate's factor over a whole "exponential" run, or at each of the "steps".
        milestones: Where the "steps" are, as fractions of the run.
        warmup_steps: Taken at a tenth of the rate, as for ResNet-110.
        augment: Shift images by up to an eighth of their side (tiles: turn them), and mirror.
        optimiser: "sgd" or "adamw".
        ramp_steps: Over these, the rate rises from zero in a straight line.
        clip: The gradient's largest norm; 0 for no limit.
        penalty: The weight of the network's own penalties: see `models.Needs`.
        restart: Another number gives another order of batches, from the same initial weights.
        imitate: Learn the "hints" or "logits" of the configuration's teacher.
        tile: For masks: the side of the scored square, rounded up to one that the network gives.
        elastic: For masks: the standard deviation, in pixels, of a 3×3 grid of displacements.
        resample: For masks: move each tile by a random fraction of a pixel. That blurs it as
            `elastic` does, without deforming it.
        border_weight: For masks: w₀ of the U-Net's weight map.
        balance: For masks: whether the weight map evens out the classes.
        zoom: For classes, with `augment`: magnify each image by a random factor between these two.
    """

    epochs: int | None = None
    steps: int | None = None
    batch_size: int = 128
    lr: float = 0.1
    momentum: float = 0.9
    nesterov: bool = False
    weight_decay: float = 0.0
    schedule: str = "constant"
    decay: float = 0.1
    milestones: tuple[float, ...] = ()
    warmup_steps: int = 0
    augment: bool = False
    optimiser: str = "sgd"
    ramp_steps: int = 0
    clip: float = 0.0
    penalty: float = 0.0
    restart: int = 0
    imitate: str = ""
    tile: int = 64
    elastic: float = 0.0
    border_weight: float = 0.0
    balance: bool = False
    resample: bool = False
    zoom: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if (self.epochs is None) == (self.steps is None):
            raise OptionError("Give a recipe either epochs or steps.")
        length = "epochs" if self.steps is None else "steps"
        require_counts(
            batch_size=self.batch_size, tile=self.tile, **{length: getattr(self, length)}
        )
        require_choice("schedule", self.schedule, SCHEDULES)
        require_choice("optimiser", self.optimiser, ("sgd", "adamw"))
        require_choice("imitate", self.imitate, ("", "hints", "logits"))
        for name, value in vars(self).items():
            if isinstance(value, Real) and not 0 <= float(value) < math.inf:
                raise OptionError(f"{name} must be finite and not negative, not {value!r}.")
        if self.nesterov and not (self.momentum and self.optimiser == "sgd"):
            raise OptionError("Nesterov's method needs SGD with a momentum above 0.")
        if bool(self.milestones) != (self.schedule == "steps"):
            raise OptionError('Milestones and schedule="steps" go together.')
        if not all(0 < milestone < 1 for milestone in self.milestones):
            raise OptionError(f"Milestones are fractions of the run, not {self.milestones}.")
        if self.zoom not in ((), []) and not (self.augment and _is_span(self.zoom)):
            raise OptionError("zoom needs augment=True and two factors, such as (0.9, 1.5).")
        object.__setattr__(self, "milestones", tuple(self.milestones))
        object.__setattr__(self, "zoom", tuple(self.zoom))

    def length(self, examples: int) -> tuple[int, int]:
        """Steps in an epoch, which drops its last short batch, and steps in the whole run."""
        per_epoch = examples // self.batch_size
        if not per_epoch:
            raise OptionError(f"batch_size {self.batch_size} exceeds the {examples} examples.")
        return per_epoch, self.steps or per_epoch * (self.epochs or 0)

    def randomness(self, seed: int, epoch: int) -> tuple[torch.Generator, int]:
        """An epoch's generator of batches, and its seed for what the network itself draws."""
        order, noise = np.random.SeedSequence([seed, epoch, self.restart]).generate_state(2)
        return torch.Generator().manual_seed(int(order)), int(noise)

    def rate(self, step: int, steps: int) -> float:
        """The learning rate at `step`, counted from 0, of a run of `steps`."""
        factor = 1.0
        if self.schedule == "one-cycle":  # up over the first quarter, then down to zero
            done = (step + 0.5) / steps
            factor = min(done / 0.25, (1 - done) / 0.75)
        elif self.schedule == "exponential":  # reaches lr × decay at the end
            factor = self.decay ** (step / steps)
        elif self.schedule == "steps":
            factor = self.decay ** sum(step >= round(m * steps) for m in self.milestones)
        elif self.schedule == "cosine":
            factor = (1 + math.cos(math.pi * step / steps)) / 2
        if step < self.ramp_steps:
            factor *= (step + 1) / self.ramp_steps
        return self.lr * factor * (0.1 if step < self.warmup_steps else 1.0)


def _is_span(ends: object) -> bool:
    if not (isinstance(ends, tuple | list) and all(isinstance(end, int | float) for end in ends)):
        return False
    return len(ends) == 2 and 0 < ends[0] <= ends[1] < math.inf
