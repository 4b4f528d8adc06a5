"""A job is what one worker trains at a time: a single run, or a stack of runs."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from skipnb.files import cannot_write, write_atomically
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.tasks import epoch_size, examples_of
from skipnb.training.config import Config
from skipnb.training.fast.devices import cpu_threads, pick_device
from skipnb.training.recipe import Recipe
from skipnb.training.records import Record
from skipnb.training.runs import Run
from skipnb.training.storage.naming import name_of
from skipnb.training.storage.room import room_for
from skipnb.training.sweeps.store import Store

STACKABLE = ("highway_mlp", "plain_mlp", "shortcut_mlp")
STACK_SIZE = 8
UNFINISHED = ".unfinished"  # in a results folder: checkpoints and locks

Report = Callable[[str, int], None]  # called with a job's name and its epochs done


@dataclass(frozen=True)
class Job:
    configs: tuple[Config, ...]
    threads: int | None = 1  # None leaves it to torch
    precision: str = "float32"

    @property
    def name(self) -> str:
        names = " ".join(name_of(config, as_typed=True) for config in self.configs)
        return hashlib.sha256(names.encode()).hexdigest()[:16]

    def done(self, store: Store) -> bool:
        return all(map(store.has, self.configs))

    def checkpoint(self, store: Store) -> Path:
        return store.folder / UNFINISHED / self.name / "checkpoint.safetensors"

    def run(self, device: str | None, store: Store | None) -> Run:
        """With a store, a start or a teacher is trained once, and kept for the next run."""

        def earlier(config: Config) -> Record:
            assert store
            kept = replace(config.training, keep_weights=True)
            Job((kept,), precision=self.precision).complete(store.shared, device)
            return store.shared[kept]

        return Run(self.configs, pick_device(device), self.precision, earlier if store else None)

    def train(
        self,
        device: str | None,
        checkpoint: Path | None = None,
        report: Report | None = None,
        store: Store | None = None,
    ) -> list[Record]:
        with cpu_threads(self.threads):
            run = self.run(device, store)
            for epoch in run.epochs(checkpoint):
                if report:
                    report(self.name, epoch)
            return run.records(keep_weights=bool(store and store.keeps_networks))

    def complete(
        self,
        store: Store | Path,
        device: str | None,
        report: Report | None = None,
        *,
        wait: bool = True,
    ) -> None:
        """Borrow, resume or train, and store. If another process is at it: wait, or return."""
        store = store if isinstance(store, Store) else Store(store, store)
        checkpoint = self.checkpoint(store)
        with self.claimed(store, wait=wait) as ours:
            if not ours:
                return
            if not self.done(store):
                records = self._borrowed(store, device)
                if not records:
                    with self.room_kept(store):
                        records = self.train(device, checkpoint, report, store)
                store.add(records)
            shutil.rmtree(checkpoint.parent, ignore_errors=True)

    @contextmanager
    def claimed(self, store: Store, *, wait: bool) -> Iterator[bool]:
        """Whether this process has the job to itself."""
        # The system releases this lock when its holder dies, however it dies.
        lock = FileLock(self.checkpoint(store).parent.with_suffix(".lock"))
        try:
            (store.folder / UNFINISHED).mkdir(parents=True, exist_ok=True)
            with suppress(Timeout):
                lock.acquire(timeout=-1 if wait else 0)
            yield lock.is_locked
        except OSError as error:
            raise cannot_write(store.folder, error) from error
        finally:
            lock.release()

    def donors(self, store: Store) -> list[Record]:
        """For each run, a record of the same training that gives all it asks for; or none."""
        donors = []
        for config in self.configs:
            usable = [record for record in store.trained_alike(config) if _serves(record, config)]
            if not usable:
                return []
            donors.append(min(usable, key=lambda record: len(_lacks(record, config))))
        return donors

    def _borrowed(self, store: Store, device: str | None) -> list[Record]:
        records = []
        for config, donor in zip(self.configs, self.donors(store), strict=False):
            if _lacks(donor, config):
                with cpu_threads(self.threads):
                    donor = replace(self, configs=(config,)).run(device, store).remeasure(donor)
            measured = {name: donor.measured[name] for name in config.measure}
            weights = donor.weights if config.keep_weights else None
            records.append(replace(donor, config=config, measured=measured, weights=weights))
        return records

    @contextmanager
    def room_kept(self, store: Store) -> Iterator[None]:
        """Hold disk space for the results, so that a full disk stops a run before it starts."""
        placeholder = self.checkpoint(store).with_name("room")
        epochs, kept = count_epochs(self.configs[0]), store.keeps_networks
        sizes = (room_for(c, epochs, weights=c.keep_weights or kept) for c in self.configs)
        # Random, or a file system that compresses would keep no room for it.
        write_atomically(placeholder, os.urandom(sum(sizes)))
        try:
            yield
        finally:
            placeholder.unlink(missing_ok=True)


def count_epochs(config: Config) -> int:
    per_epoch, steps = config.recipe.length(epoch_size(examples_of(config.data)))
    return math.ceil(steps / per_epoch)


def _lacks(donor: Record, config: Config) -> list[str]:
    return [name for name in config.measure if name not in donor.measured]


def _serves(donor: Record, config: Config) -> bool:
    """What it lacks can be had from its weights, unless that is measured during training."""
    lacking = _lacks(donor, config)
    if any(MEASUREMENTS[name].every_epoch for name in lacking if name in MEASUREMENTS):
        return False
    has_weights = isinstance(donor.weights, Path) and donor.weights.exists()
    return has_weights or not (lacking or config.keep_weights)


def plan_jobs(configs: Sequence[Config], precision: str = "float32") -> list[Job]:
    """Share a grid out into jobs.

    Stacks and thread counts change the last bits of a result. They depend on the grid alone, not on
    the workers or on what is left to do, so every way of running a grid gives the same numbers.
    """
    groups: dict[str, list[Config]] = {}
    for config in dict.fromkeys(configs):
        groups.setdefault(_what_a_stack_shares(config), []).append(config)
    jobs = [
        Job(tuple(group[start : start + STACK_SIZE]), precision=precision)
        for group in groups.values()
        for start in range(0, len(group), STACK_SIZE)
    ]
    if len(jobs) == 1 and jobs[0].configs[0].model not in STACKABLE:
        return [replace(jobs[0], threads=None)]  # a lone convolutional network may use every core
    return jobs


def _what_a_stack_shares(config: Config) -> str:
    recipe = config.recipe
    special = recipe.optimiser != "sgd" or recipe.clip or recipe.restart or recipe.imitate
    stackable = config.model in STACKABLE and not config.has_own_code
    if not stackable or config.options.get("batch_norm") or special:
        return config.name
    options = {name: value for name, value in config.options.items() if name != "gate_bias"}
    shared = ("epochs", "steps", "batch_size", "nesterov", "augment")
    batches = Recipe(**{name: getattr(recipe, name) for name in shared})
    return replace(config.training, options=options, recipe=batches, measure=config.measure).name
