"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from skipnb.datasets import Data, Images, Segmentation, Splits, load, load_splits
from skipnb.errors import OptionError
from skipnb.models import Network
from skipnb.models.segmenter import Segmenter
from skipnb.models.transfer import Detector
from skipnb.progress import progress_bar
from skipnb.training.fast import graphs
from skipnb.training.fast import stacks
from skipnb.training import penalties
from skipnb.tasks.boxes import Boxes
from skipnb.training.config import Recipe, seeded
from skipnb.training.fast.devices import image_layout, pick_device, training_dtype, tuned
from skipnb.tasks.imitation import Distillation, Hints
from skipnb.training.fast.memory import tune_allocator
from skipnb.training.fast.optimisers import follow_rate, make_optimiser, optimiser_state
from skipnb.tasks.classes import Classification, NextCharacter, Task
from skipnb.tasks.masks import Tiles

Scores = dict[str, list[float]]


class Trainer:
    """Trains one network, or several of one shape as a stack, an epoch at a time.

    An epoch's randomness comes from the seed and the epoch's number alone, so `state` is all that
    a run needs to continue exactly. `familiar` networks are the book's own, which are known to work
    channels-last and as a CUDA graph. A reader's may call `view`, or branch in Python.
    """

    def __init__(
        self,
        members: Sequence[nn.Module],
        recipes: Sequence[Recipe],
        task: Task,
        *,
        seed: int,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        familiar: bool = True,
    ) -> None:
        self.recipes, self.task, self.seed, self.device = recipes, task, seed, device
        self.steps_per_epoch, self.steps = recipes[0].length(task.examples)
        self.epochs = math.ceil(self.steps / self.steps_per_epoch)
        self._members = [member.to(device) for member in members]
        self.stacked = len(members) > 1
        self.model = stacks.stack(members) if self.stacked else members[0]
        self.layout = image_layout(device) if familiar else torch.contiguous_format
        if familiar:
            self.model.to(memory_format=self.layout)  # type: ignore[call-overload]
        recomputes = any(getattr(m, "checkpoint", False) is True for m in self.model.modules())
        tune_allocator(save_memory=recomputes)
        # Recomputing activations saves and restores random state, which a capture forbids.
        varies = any(hasattr(m, "branches_in_python") for m in self.model.modules())
        self.graphed = familiar and device.type == "cuda" and not (recomputes or varies)

        # Stacks stay in float32: under a shared loss scale, one member's overflow would stall all.
        self.dtype = torch.float32 if self.stacked else dtype
        scaled = self.dtype == torch.float16
        self.scaler = torch.amp.GradScaler(device.type, enabled=scaled)
        self.scaler.scale(torch.ones((), device=device))  # makes it allocate its state

        # A step reads and writes these tensors in place, which lets a GPU replay it as a graph.
        self.rate = torch.zeros(len(members), device=device)
        self.choices: Tensor
        self.totals: dict[str, Tensor] = {}
        self.optimiser = make_optimiser(self.model, recipes, self.rate)
        self.penalised = penalties.penalised_parts(self.model) if recipes[0].penalty else []
        self._replay: Callable[[], None] | None = None

    def epoch(self, number: int) -> Scores:
        """Train for an epoch. Gives its mean training scores, and the test scores after it."""
        with tuned(self.device, self.dtype):
            return self.epoch_scores(self.take_steps(number))

    def epoch_scores(self, means: dict[str, Tensor]) -> Scores:
        return _named("train", means) | self.evaluate("test")

    def take_steps(self, epoch: int) -> dict[str, Tensor]:
        """An epoch's steps, and their mean scores. None of them waits for the device."""
        count = sum(1 for _ in self.stepping(epoch))
        return self.means(count)

    def means(self, steps: int) -> dict[str, Tensor]:
        return {name: total / steps for name, total in self.totals.items()}

    def stepping(self, epoch: int) -> Iterator[bool]:
        """Pauses after each step, so that another network can take one meanwhile."""
        first = epoch * self.steps_per_epoch
        steps = range(first, min(first + self.steps_per_epoch, self.steps))
        entropy = [self.seed, epoch, self.recipes[0].restart]
        order_seed, noise_seed = np.random.SeedSequence(entropy).generate_state(2)
        generator = torch.Generator().manual_seed(int(order_seed))
        plan = self.task.plan(self.recipes[0].batch_size, generator).to(self.device)
        rates = self.rate.new_tensor([[r.rate(s, self.steps) for r in self.recipes] for s in steps])

        self.model.train()
        if self._replay is None:
            self.choices = plan[0].clone()
            self._replay = self._prepare_step()
        for total in self.totals.values():
            total.zero_()
        with seeded(int(noise_seed), self.device):
            for choices, rate in zip(plan, rates, strict=False):
                self.choices.copy_(choices)
                self.rate.copy_(rate)
                self._replay()
                yield True

    def step(self) -> None:
        self.optimiser.zero_grad()
        x, y = self.task.batch(self.choices)
        with penalties.collected(self.penalised, y) as extra:
            scores = self.task.score(self._forward(x), y)
        recipe, objective = self.recipes[0], scores["loss"].sum()
        if extra:
            objective = objective + recipe.penalty * torch.stack(extra).sum()
        self.scaler.scale(objective).backward()
        if recipe.clip:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.model.parameters(), recipe.clip)
        follow_rate(self.optimiser, self.rate)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        for name, score in scores.items():
            if name not in self.totals:
                self.totals[name] = torch.zeros_like(self.rate)
            self.totals[name] += score.detach()

    def evaluate(self, split: str) -> Scores:
        self.model.eval()
        with tuned(self.device, self.dtype):
            return _named(split, self.task.evaluate(self._forward, split))

    def members(self) -> list[nn.Module]:
        """The ordinary networks, with the weights as they now stand."""
        if self.stacked:
            stacks.unstack(self.model, self._members)
        return self._members

    def state(self) -> dict[str, Tensor]:
        """Every tensor that training changes. These are the tensors themselves, not copies."""
        state = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        state |= optimiser_state(self.optimiser, self.model)
        if self.scaler.is_enabled():
            # Its state_dict gives copies, but a captured graph needs these very tensors.
            state |= {f"scaler.{n}": getattr(self.scaler, n) for n in ("_scale", "_growth_tracker")}
        return state

    def _forward(self, x: Tensor) -> Tensor:
        if x.ndim == 4:
            x = x.to(memory_format=self.layout)
        if self.dtype == torch.float32 or not self.model.training:
            return self.model(x)
        with torch.autocast(self.device.type, self.dtype, cache_enabled=False):
            return self.model(x)

    def _prepare_step(self) -> Callable[[], None]:
        if not self.graphed:
            return self.step
        with seeded(self.seed, self.device):
            return graphs.capture(self.step, self.state().values())


def task_for(
    data: Images | Splits,
    model: nn.Module,
    recipe: Recipe,
    device: torch.device,
    teacher: Network | None = None,
) -> Task:
    if isinstance(data, Splits):
        finds_boxes = isinstance(model, Detector)
        return Boxes(data, recipe, device) if finds_boxes else Tiles(data, model, recipe, device)
    if isinstance(model, Segmenter | Detector):
        raise OptionError("This network labels pixels, and these images have no masks.")
    if recipe.imitate:
        if teacher is None:
            raise OptionError("To imitate, train a Config that has a teacher.")
        return (Hints if recipe.imitate == "hints" else Distillation)(data, teacher, device)
    task = NextCharacter if data.train_y.ndim == 2 else Classification
    return task(data, device, augment=recipe.augment)


def fit(
    model: nn.Module,
    data: Data | Images | Segmentation | Splits | str,
    recipe: Recipe,
    *,
    seed: int = 0,
    device: str | None = None,
    precision: str = "float32",
    progress: bool = True,
) -> dict[str, list[float]]:
    """Train your own network in place, and return its curves by epoch. Stores nothing.

    The model ends where it started (on the CPU, say), in evaluation mode. Of a `Segmentation`, a
    fifth is held out for the test curves.
    """
    home, chosen = next(model.parameters()).device, pick_device(device)
    data = Data(data) if isinstance(data, str) else data
    if isinstance(data, Data):
        data = load_splits(data) if data.has_masks else load(data)
    task = task_for(
        data.hold_out() if isinstance(data, Segmentation) else data, model, recipe, chosen
    )
    dtype = training_dtype(chosen, precision)
    trainer = Trainer(
        [model], [recipe], task, seed=seed, device=chosen, dtype=dtype, familiar=False
    )
    curves: dict[str, list[float]] = {}
    try:
        with progress_bar("training", trainer.epochs, show=progress, unit="epoch") as bar:
            for epoch in range(trainer.epochs):
                for name, (value,) in trainer.epoch(epoch).items():
                    curves.setdefault(name, []).append(value)
                bar.set_postfix(loss=curves["train_loss"][-1], refresh=False)
                bar.update()
    finally:
        model.zero_grad()
        model.to(home)
    return curves


def _named(split: str, scores: dict[str, Tensor]) -> Scores:
    return {f"{split}_{name}": values.tolist() for name, values in scores.items()}
