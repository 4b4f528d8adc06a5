"""The training loop. `reference.py` is the same loop without anything that is there for speed."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext

import torch
from torch import Tensor, nn

from skipnb.models.needs import frozen_norms, needs_of
from skipnb.tasks.task import Task, logits_of
from skipnb.training.fast import fusion, graphs, stacks
from skipnb.training.fast.devices import image_layout, seeded, tuned
from skipnb.training.fast.optimisers import follow_rate, make_optimiser, optimiser_state
from skipnb.training.recipe import Recipe

Scores = dict[str, list[float]]  # a value for each member


class Trainer:
    """Trains one network, or several of one shape as a stack, an epoch at a time.

    An epoch's randomness comes from the seed and the epoch's number alone, so `state` is all that
    a run needs to continue exactly. `builtin` networks are known to work channels-last and as a
    CUDA graph. A reader's may call `view`, or branch in Python.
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
        builtin: bool = True,
    ) -> None:
        self.recipes, self.task, self.seed, self.device = recipes, task, seed, device
        self.steps_per_epoch, self.steps = recipes[0].length(task.examples)
        self.epochs = math.ceil(self.steps / self.steps_per_epoch)
        self._members = [member.to(device) for member in members]
        self.stacked = len(members) > 1
        self.model = stacks.stack(members) if self.stacked else members[0]
        self.needs, self._frozen = needs_of(self.model), frozen_norms(self.model)
        self.layout = image_layout(device, self.model) if builtin else torch.contiguous_format
        if builtin:
            self.model.to(memory_format=self.layout)  # type: ignore[call-overload]
        self.graphed = builtin and device.type == "cuda" and graphs.can_capture(self.model)

        # Stacks stay in float32: under a shared loss scale, one member's overflow would stall all.
        self.dtype = torch.float32 if self.stacked else dtype
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.scaler.scale(torch.ones((), device=device))  # makes it allocate its state

        # A step reads and writes these tensors in place, which lets a GPU replay it as a graph.
        self.rate = torch.zeros(len(members), device=device)
        self.choices: Tensor
        self.totals: dict[str, Tensor] = {}
        self.optimiser = make_optimiser(self.model, recipes, self.rate)
        self._replay: Callable[[], None] | None = None

    def epoch(self, number: int) -> Scores:
        """Train for an epoch. Gives its mean training scores, and the test scores after it."""
        with tuned(self.device, self.dtype):
            return self.epoch_scores(steps=sum(self.stepping(number)))

    def epoch_scores(self, steps: int) -> Scores:
        means = {name: total / steps for name, total in self.totals.items()}
        return _named("train", means) | self.evaluate("test")

    def stepping(self, epoch: int) -> Iterator[bool]:
        """An epoch's steps. Pauses after each, so that another network can take one meanwhile."""
        recipe, first = self.recipes[0], epoch * self.steps_per_epoch
        steps = range(first, min(first + self.steps_per_epoch, self.steps))
        order, noise_seed = recipe.randomness(self.seed, epoch)
        plan = self.task.plan(recipe.batch_size, order).to(self.device)
        rates = self.rate.new_tensor([[r.rate(s, self.steps) for r in self.recipes] for s in steps])

        self.model.train()
        for norm in self._frozen:
            norm.eval()
        if self._replay is None:
            self.choices = plan[0].clone()
            self._replay = self._captured_step() if self.graphed else self.step
        for total in self.totals.values():
            total.zero_()
        with seeded(noise_seed, self.device):
            for choices, rate in zip(plan, rates, strict=False):
                self.choices.copy_(choices)
                self.rate.copy_(rate)
                self._replay()
                yield True

    def step(self) -> None:
        self.optimiser.zero_grad()
        x, y = self.task.batch(self.choices)
        with self._penalties(y) as penalties:
            scores = self.task.score(self._forward(x), y)
        recipe, objective = self.recipes[0], scores["loss"].sum()
        if penalties:
            objective = objective + recipe.penalty * torch.stack(penalties).sum()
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
            return logits_of(self.model(x))
        with torch.autocast(self.device.type, self.dtype, cache_enabled=False):
            return logits_of(self.model(x))

    @contextmanager
    def _penalties(self, targets: Tensor) -> Iterator[list[Tensor]]:
        """A list that gains each part's penalty as a forward pass reaches it."""
        penalties: list[Tensor] = []

        def collect(part: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            if penalty := self.needs[part].penalty:
                penalties.append(penalty(inputs[0], targets))

        with ExitStack() as hooks:
            for part in self.needs if self.recipes[0].penalty else ():
                hooks.enter_context(part.register_forward_pre_hook(collect))
            yield penalties

    def _captured_step(self) -> Callable[[], None]:
        long = self.steps >= fusion.FUSE_FROM_STEPS
        with seeded(self.seed, self.device), fusion.fused(self.model) if long else nullcontext():
            return graphs.capture(self.step, self.state().values())


def _named(split: str, scores: dict[str, Tensor]) -> Scores:
    return {f"{split}_{name}": values.tolist() for name, values in scores.items()}
