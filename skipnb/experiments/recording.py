"""Train what some studies lack, a sitting at a time."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skipnb.experiments.experiment import Experiment
from skipnb.training import Config
from skipnb.training.storage import tensor_files
from skipnb.training.storage.naming import canonical, depth_of
from skipnb.training.sweeps import run_here, worker_devices
from skipnb.training.sweeps.jobs import Job, count_epochs, plan_jobs
from skipnb.training.sweeps.streams import Order


def record(
    studies: Sequence[Experiment],
    scale: str,
    root: Path,
    *,
    seconds: float = math.inf,
    device: str | None = None,
    jobs: int | None = None,
) -> list[str]:
    """Train for at most `seconds`. Gives a line for each study: what is left, and for how long."""
    deadline, devices = time.monotonic() + seconds, worker_devices(device, jobs)
    orders = [order for study in studies for order in missing(study, scale, root)]
    if orders and seconds > 0:  # a report alone needs no data set
        run_here(orders, devices, progress=True, deadline=deadline)
    return [_what_is_left(study, scale, root, len(devices)) for study in studies]


def missing(study: Experiment, scale: str, root: Path) -> list[Order]:
    """Seed by seed, so that a sitting leaves whole comparisons; within a seed, deepest first."""
    store = study.store(scale, root)
    planned = plan_jobs(study.configs(scale), study.precision(scale))
    jobs = [job for job in planned if not job.done(store)]
    jobs.sort(key=lambda job: (job.configs[0].seed, -depth_of(job.configs[0])))
    # Other studies share the cores, so even a study's lone run takes only one.
    return [Order(replace(job, threads=1), store) for job in jobs]


def _what_is_left(study: Experiment, scale: str, root: Path, workers: int) -> str:
    configs, store = study.configs(scale), study.store(scale, root)
    found = {config: store.find(config) for config in configs}
    left = [config for config in configs if not found[config]]
    if not left:
        return f"{study.name}: all {len(configs)} runs are recorded."
    seeds = {config.seed for config in configs}
    whole = len(seeds - {config.seed for config in left})
    state = f"{study.name}: {len(left)} of {len(configs)} runs are left"
    state += f", and {whole} of {len(seeds)} seeds are whole."

    lengths = {config: run.seconds for config, run in found.items() if run and not run.diverged}
    shares_left = dict.fromkeys(left, 1.0)
    for job, _ in missing(study, scale, root):
        if progress := _progress(job, job.checkpoint(store)):
            share, spent = progress
            lengths |= dict.fromkeys(job.configs, spent / share / len(job.configs))
            shares_left |= dict.fromkeys(job.configs, 1 - share)
    if not set(map(_workload, left)) <= set(map(_workload, lengths)):
        where = "a GPU" if scale == "paper" else "two cores"
        whole_study = f"the study takes {study.cost[scale]} on {where}"
        return f"{state} Too few have been timed to say for how long; {whole_study}."
    times = [shares_left[config] * _expected(config, lengths) for config in left]
    estimate = _duration(max(sum(times) / workers, *times))
    return f"{state} They need about {estimate} of training, {workers} at a time."


def _progress(job: Job, checkpoint: Path) -> tuple[float, float] | None:
    """The share of the job that its checkpoint holds, and the seconds that this took."""
    if not checkpoint.exists():
        return None
    _, notes = tensor_files.unpack(checkpoint)
    return notes["epoch"] / count_epochs(job.configs[0]), notes["seconds"]


def _workload(config: Config) -> tuple[object, ...]:
    """One run's time says little of another's, unless they agree in these."""
    return config.data, config.recipe.epochs, config.recipe.steps


def _expected(config: Config, lengths: dict[Config, float]) -> float:
    """From the timed runs that differ from it in the fewest settings, in proportion to depth."""

    def settings(run: Config) -> dict[str, object]:
        options = {name: canonical(value) for name, value in run.options.items()}
        return {"model": run.model, "data": run.data, "recipe": run.recipe} | options

    own = settings(config).items()
    alike = (run for run in lengths if _workload(run) == _workload(config))
    nearest = min(alike, key=lambda run: len(settings(run).items() ^ own))
    return lengths[nearest] * (depth_of(config) or 1) / (depth_of(nearest) or 1)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
