"""Several small runs on one GPU at once, each replaying its graph on a stream of its own.

One small network cannot fill a large GPU. The runs here only advance their checkpoints, and each
job is then completed as usual, so a failure costs nothing but the speed.
"""

import time
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import NamedTuple

import torch
from torch import nn

from skipnb.models.needs import needs_of
from skipnb.training.config import Config
from skipnb.training.fast.devices import seeded, tuned
from skipnb.training.runs import Run
from skipnb.training.sweeps.jobs import Job, Report
from skipnb.training.sweeps.store import Store

STREAMS = 8


class Order(NamedTuple):
    """A job, and where its records go."""

    job: Job
    store: Store


def grouped(orders: Sequence[Order], device: str) -> list[list[Order]]:
    """What a worker takes at a time: one job, or on CUDA several of one data set and precision."""
    size = STREAMS if device.startswith("cuda") else 1
    alike = groupby(orders, lambda o: (o.job.configs[0].data, o.job.precision))
    parts = [list(part) for _, part in alike]
    return [part[start : start + size] for part in parts for start in range(0, len(part), size)]


def complete_all(group: Sequence[Order], device: str, report: Report) -> None:
    """Jobs that another process holds are passed over."""
    if len(group) > 1:
        try:
            _advance_together(group, device, report)
        except RuntimeError as error:  # such as a lack of memory
            message = f"These runs cannot share {device}, so they go on one at a time: {error}"
            warnings.warn(message, stacklevel=2)
    for job, store in group:
        job.complete(store, device, report, wait=False)


def _advance_together(group: Sequence[Order], device: str, report: Report) -> None:
    with ExitStack() as held:
        lanes: list[tuple[Job, Run, torch.cuda.Stream]] = []
        for job, store in group:
            if not _repeatable(job.configs[0]) or job.done(store) or job.donors(store):
                continue
            if held.enter_context(job.claimed(store, wait=False)):
                held.enter_context(job.room_kept(store))
                with torch.cuda.stream(stream := torch.cuda.Stream(device)):
                    run = job.run(device, store)
                    run.begin(job.checkpoint(store))
                lanes.append((job, run, stream))
        while active := [lane for lane in lanes if lane[1].unfinished]:
            _one_epoch(active, report)
        for _, run, stream in lanes:
            with torch.cuda.stream(stream):
                run.save()


def _one_epoch(lanes: Sequence[tuple[Job, Run, torch.cuda.Stream]], report: Report) -> None:
    start, first = time.perf_counter(), lanes[0][1].trainer
    epochs = [run.trainer.stepping(run.epoch) for _, run, _ in lanes]
    steps, moving = [0] * len(lanes), True
    # The epochs restore the generators out of order, so the reader's state is restored around them.
    with tuned(first.device, first.dtype), seeded(0, first.device):
        while moving:
            before = sum(steps)
            for place, (_, _, stream) in enumerate(lanes):
                with torch.cuda.stream(stream):
                    steps[place] += next(epochs[place], False)
            moving = sum(steps) > before
    scores = []
    for (_, run, stream), count in zip(lanes, steps, strict=True):
        with torch.cuda.stream(stream):
            scores.append(run.trainer.epoch_scores(count))
    share = (time.perf_counter() - start) / len(lanes)
    for (job, run, stream), own in zip(lanes, scores, strict=True):
        with torch.cuda.stream(stream):
            run.end_epoch(own, share)
        report(job.name, run.epoch)


def _repeatable(config: Config) -> bool:
    """A network that draws random numbers would draw others in company, so it trains alone."""
    model = config.build()
    drops = any(isinstance(part, nn.Dropout) and part.p for part in model.modules())
    return not (config.has_own_code or drops or any(n.dynamic for n in needs_of(model).values()))
