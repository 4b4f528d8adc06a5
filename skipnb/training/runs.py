"""From configurations to records, by way of the training loop and its checkpoints."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from skipnb.probes.measurements import MEASUREMENTS
from skipnb.progress import progress_bar
from skipnb.tasks import examples_of, task_for
from skipnb.training.config import Config
from skipnb.training.fast.devices import cpu_threads, pick_device, seeded, training_dtype
from skipnb.training.fast.memory import tune_allocator
from skipnb.training.loop import Scores, Trainer
from skipnb.training.own.checks import check, inherited
from skipnb.training.records import Record
from skipnb.training.storage import checkpoints, networks, provenance
from skipnb.training.storage.record_files import rounded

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
        teacher = self.earlier(first.teacher).model() if first.teacher else None
        self.task = task_for(examples_of(first.data), models[0], first.recipe, device, teacher)
        tune_allocator(models[0])
        # Fully connected networks get one precision, whether or not they land in a stack.
        dtype = torch.float32 if first.data.flat else training_dtype(device, precision)
        builtin = not first.has_own_code
        self.trainer = Trainer(
            models, recipes, self.task, seed=first.seed, device=device, dtype=dtype, builtin=builtin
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
            notes = checkpoints.restore(checkpoint, self.trainer.state())
            self._resumed_from = [e for e in notes.pop("environments") if e != self.environment]
            vars(self).update(notes)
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
                weights=networks.pack(config, models[index]) if kept[index] else None,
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
            notes = {name: getattr(self, name) for name in checkpoints.PROGRESS}
            notes["environments"] = [*self._resumed_from, self.environment]
            checkpoints.save(self.checkpoint, self.trainer.state(), **notes)
        self._saved_at = time.monotonic()

    def _save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            self.save()

    def _at_the_start(self, config: Config) -> torch.nn.Module:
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
                    result = measurement.take(model, x[:count], y[:count])
                measured[name] = [*measured.get(name, []), result] if every_epoch else result
            if not every_epoch:
                self._save_if_due()  # some take minutes
        for config, measured in zip(self.configs, self.measured, strict=True):
            if config.start and "start" in config.measure and not every_epoch:
                curves = self.earlier(config.start).curves
                measured["start"] = {name: curve[-1] for name, curve in curves.items()}


@lru_cache(maxsize=16)
def _trained_here(config: Config, device: torch.device, precision: str) -> Record:
    """A start or a teacher, where there is no folder to keep it in."""
    with cpu_threads(1):
        run = Run([config], device, precision)
        for _ in run.epochs():
            pass
        return run.records(keep_weights=True)[0]


def train(
    config: Config,
    *,
    device: str | None = None,
    precision: str = "float32",
    progress: bool = True,
    on_epoch: Callable[[dict[str, list[float]]], bool | None] | None = None,
) -> Record | None:
    """Train one configuration here and now, on one thread, and store nothing.

    Args:
        config: What to train.
        device: "cpu", "cuda" and so on. By default, a CUDA GPU if there is one.
        precision: "mixed" trains in 16 bits where the device has them natively.
        progress: Whether to show a bar.
        on_epoch: Gets the curves so far. If it returns False, training stops, with no record.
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
