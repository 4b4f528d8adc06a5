"""From configurations to records, by way of the training loop and its checkpoints."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import torch

from skipnb.datasets.images import load_shared
from skipnb.datasets.microscopy import load_shared_splits
from skipnb.files import write_atomically
from skipnb.models import Network
from skipnb.progress import progress_bar
from skipnb.training.storage import provenance
from skipnb.training.storage import tensor_files
from skipnb.training.checks import check, inherited
from skipnb.training.config import Config, seeded
from skipnb.training.fast.devices import cpu_threads, pick_device, training_dtype
from skipnb.training.loop import Scores, Trainer, task_for
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.training.records import Record, rounded
from skipnb.tasks.masks import Tiles

CHECKPOINT_SECONDS = 10.0

Earlier = Callable[[Config], Record]  # gives the record, with weights, of a start or a teacher


class Run:
    """One configuration in training, or a stack of them."""

    def __init__(
        self,
        configs: Sequence[Config],
        device: torch.device,
        precision: str = "float32",
        earlier: Earlier | None = None,
    ) -> None:
        self.configs, first = configs, configs[0]
        self.earlier = earlier or (lambda config: _trained_here(config.training, device, precision))
        models, recipes = [self._at_the_start(c) for c in configs], [c.recipe for c in configs]
        data = load_shared_splits(first.data) if first.data.has_masks else load_shared(first.data)
        teacher = self.earlier(first.teacher).model().to(device) if first.teacher else None
        self.task = task_for(data, models[0], first.recipe, device, teacher)
        # Fully connected networks get one precision, whether or not they land in a stack.
        dtype = torch.float32 if first.data.flat else training_dtype(device, precision)
        self.trainer = Trainer(
            models, recipes, self.task, seed=first.seed, device=device, dtype=dtype
        )
        self.environment = provenance.environment(device, self.trainer.dtype)
        self.epoch, self.seconds = 0, 0.0
        self.curves: list[dict[str, list[float]]] = [{} for _ in configs]
        self.measured: list[dict[str, Any]] = [{} for _ in configs]
        self.checkpoint: Path | None = None
        self._resumed_from: list[dict[str, Any]] = []
        self._saved_at = time.monotonic()

    def epochs(self, checkpoint: Path | None = None) -> Iterator[int]:
        """Train to the end, from the checkpoint if there is one. Yields the epochs done."""
        self.begin(checkpoint)
        while self.unfinished:
            start = time.perf_counter()
            scores = self.trainer.epoch(self.epoch)
            self.end_epoch(scores, time.perf_counter() - start)
            yield self.epoch

    def begin(self, checkpoint: Path | None) -> None:
        self.checkpoint = checkpoint
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        else:
            self._measure(every_epoch=True)

    @property
    def unfinished(self) -> bool:
        return self.epoch < self.trainer.epochs and bool(self._alive())

    def end_epoch(self, scores: Scores, seconds: float) -> None:
        start, alive = time.perf_counter(), self._alive()
        for name, values in scores.items():
            for member in alive:
                self.curves[member].setdefault(name, []).append(values[member])
        self._measure(every_epoch=True)
        self.epoch += 1
        self.seconds += seconds + time.perf_counter() - start
        self._save_if_due()

    def records(self, *, keep_weights: bool = False) -> list[Record]:
        """With `keep_weights`, all of them carry weights, whether or not they ask to."""
        self._measure(every_epoch=False)
        train_scores, alive = self.trainer.evaluate("train"), self._alive()
        kept = [keep_weights or config.keep_weights for config in self.configs]
        models = self.trainer.members() if any(kept) else []
        environment = self.environment
        if self._resumed_from:
            environment = environment | {"resumed_from": self._resumed_from}
        records = []
        for index, (config, curves) in enumerate(zip(self.configs, self.curves, strict=True)):
            final = {name: curve[-1] for name, curve in curves.items()}
            final |= {name: values[index] for name, values in train_scores.items()}
            diverged = index not in alive or not math.isfinite(final["train_loss"])
            record = Record(
                config,
                diverged=diverged,
                curves=rounded(curves),
                final={} if diverged else rounded(final),
                measured=rounded(self.measured[index]),
                seconds=round(self.seconds / len(self.configs), 3),
                environment=environment,
                weights=tensor_files.pack(models[index].state_dict()) if kept[index] else None,
            )
            records.append(record)
        return records

    def remeasure(self, donor: Record) -> Record:
        """This run's record, from one that was trained alike and lacks some final measurements."""
        (config,), (model,) = self.configs, self.trainer.members()
        model.load_state_dict(donor.model().state_dict())
        self.measured = [{n: value for n, value in donor.measured.items() if n in config.measure}]
        self._measure(every_epoch=False)
        environment = donor.environment | {"measured_with": self.environment}
        measured = rounded(self.measured[0])
        return replace(donor, config=config, measured=measured, environment=environment)

    def save(self) -> None:
        if self.checkpoint:
            names = ("epoch", "seconds", "curves", "measured")
            notes = {name: getattr(self, name) for name in names}
            notes["environments"] = [*self._resumed_from, self.environment]
            write_atomically(self.checkpoint, tensor_files.pack(self.trainer.state(), **notes))
        self._saved_at = time.monotonic()

    def _save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self.save()

    def _at_the_start(self, config: Config) -> Network:
        """Fresh weights, replaced by those of the `start` run wherever name and shape agree."""
        model = config.build()
        if config.start:
            source = self.earlier(config.start).model()
            model.load_state_dict(inherited(model, source), strict=False)
        return model

    def _alive(self) -> list[int]:
        losses = (curves.get("train_loss", [0.0])[-1] for curves in self.curves)
        return [member for member, loss in enumerate(losses) if math.isfinite(loss)]

    def _measure(self, *, every_epoch: bool) -> None:
        for name in self.configs[0].measure:
            measurement = MEASUREMENTS.get(name)
            if measurement is None or measurement.every_epoch != every_epoch:
                continue
            if not every_epoch and name in self.measured[0]:
                continue
            (x, y), count = self.task.splits[measurement.split], measurement.examples
            for model, measured in zip(self.trainer.members(), self.measured, strict=True):
                with seeded(self.configs[0].seed, self.trainer.device):
                    result = measurement.take(cast(Network, model), x[:count], y[:count])
                measured[name] = [*measured.get(name, []), result] if every_epoch else result
            if not every_epoch:
                self._save_if_due()  # some take minutes
        for config, measured in zip(self.configs, self.measured, strict=True):
            if config.start and "start" in config.measure and not every_epoch:
                curves = self.earlier(config.start).curves
                measured["start"] = {name: curve[-1] for name, curve in curves.items()}

    def _restore(self, checkpoint: Path) -> None:
        tensors, notes = tensor_files.unpack(checkpoint)
        for name, tensor in self.trainer.state().items():
            # A checkpoint from another device may lack the loss scale, and nothing else.
            if name in tensors or not name.startswith("scaler."):
                tensor.copy_(tensors[name])
        self.epoch, self.seconds = notes["epoch"], notes["seconds"]
        self.curves, self.measured = notes["curves"], notes["measured"]
        self._resumed_from = [e for e in notes.get("environments", []) if e != self.environment]


@lru_cache(maxsize=16)
def _trained_here(config: Config, device: torch.device, precision: str) -> Record:
    """A start or a teacher, where there is no folder to keep it in."""
    with cpu_threads(1):
        run = Run([config], device, precision)
        for _ in run.epochs():
            pass
        return run.records(keep_weights=True)[0]


def count_epochs(config: Config) -> int:
    examples = Tiles.examples if config.data.has_masks else len(load_shared(config.data).train_y)
    per_epoch, steps = config.recipe.length(examples)
    return math.ceil(steps / per_epoch)


def train(
    config: Config,
    *,
    device: str | None = None,
    precision: str = "float32",
    progress: bool = True,
    on_epoch: Callable[[dict[str, list[float]]], bool | None] | None = None,
) -> Record | None:
    """Train one configuration here and now, on one thread, and store nothing.

    `on_epoch` gets the curves so far. If it returns False, training stops and there is no record.
    """
    check(config)
    with cpu_threads(1):
        run = Run([config], pick_device(device), precision)
        with progress_bar(config.model, run.trainer.epochs, show=progress, unit="epoch") as bar:
            for _ in run.epochs():
                bar.update()
                if on_epoch and on_epoch(run.curves[0]) is False:
                    return None
        return run.records()[0]
