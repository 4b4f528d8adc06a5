"""Time skipnb against the usual tutorial loop, on equal work.

    python tests/benchmarks/speed.py {sweep,grid,resnet,reference} [--device D]
    python tests/benchmarks/speed.py {depth,browser}

Each side first does a short untimed run, which pays for imports, worker processes and kernel
choice. Then they take turns, and the last line is the ratio of their median times. Both build their
networks, train, score the test images after each epoch and the training images at the end.
"""

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product
from multiprocessing import get_context

import torch
import tutorial

from skipnb.datasets import Data, Images, load
from skipnb.experiments.degradation import REFERENCE_RECIPE
from skipnb.tasks.classes import Classification
from skipnb.training import Config, Recipe, sweep
from skipnb.training.fast.devices import cores, describe, pick_device, training_dtype
from skipnb.training.fast.memory import tune_allocator
from skipnb.training.loop import Trainer

ROUNDS = {"sweep": 2, "grid": 3, "resnet": 3, "reference": 3}  # what fits in a minute or two


def highway_sweep():
    data = Data("mnist-sample", flat=True, train=640, test=128)
    grid = product((0.003, 0.01, 0.02, 0.03), (-4, -6, -8, -10))
    return [
        Config("highway_mlp", {"depth": 100, "gate_bias": bias}, data, Recipe(epochs=8, lr=lr))
        for lr, bias in grid
    ]


def chapter_one_grid():
    data = Data("fashion-mnist-sample", size=14, train=2048, test=256)
    recipe = Recipe(epochs=2, batch_size=64, weight_decay=1e-4)
    small = {"width": 8, "in_channels": 1}
    return [
        Config("cifar_resnet", small | {"depth": depth, "shortcut": shortcut}, data, recipe)
        for depth, shortcut in product((8, 20, 32), ("none", "A"))
    ]


def reference_pair():
    """Two ResNet-20s of the reference recipe, on a shipped sample in place of CIFAR-10."""
    data = Data("fashion-mnist-sample", size=16, test=820)  # a fifth as many, as in CIFAR-10
    recipe = replace(REFERENCE_RECIPE, epochs=3)
    options = {"depth": 20, "in_channels": 1}
    return [Config("cifar_resnet", options, data, recipe, seed=seed) for seed in range(2)]


def grid_contest(configs, device, precision="float32"):
    def shortened(short):
        return [
            replace(c, recipe=replace(c.recipe, epochs=None, steps=1)) if short else c
            for c in configs
        ]

    images = load(configs[0].data)

    def theirs(short=False):
        for config in shortened(short)[: 2 if short else None]:
            tutorial.train(tutorial.build(config), images, config.recipe, device, final_score=True)

    def ours(short=False):
        with tempfile.TemporaryDirectory() as empty:
            sweep(
                shortened(short), out=empty, device=str(device), precision=precision, progress=False
            )

    return theirs, ours


def resnet_contest(device):
    """Noise in the shape of CIFAR-10, so that nothing needs downloading. No final score."""
    count = 128 * (390 if device.type == "cuda" else 20)
    x, y = torch.randn(count, 3, 32, 32), torch.randint(10, (count,))
    images = Images(x, y, x[: count // 5], y[: count // 5], torch.zeros(3, 32, 32))
    few = replace(images, test_x=x[:128], test_y=y[:128])
    recipe = Recipe(epochs=2 if device.type == "cuda" else 1, weight_decay=1e-4, augment=True)
    brief = replace(recipe, epochs=None, steps=2)
    config = Config("cifar_resnet", {"depth": 20}, Data("cifar10"), recipe)
    dtype = training_dtype(device) if device.type == "cuda" else torch.float32

    def theirs(short=False):
        tutorial.train(
            tutorial.build(config), few if short else images, brief if short else recipe, device
        )

    def ours(short=False):
        tune_allocator(model := config.build())
        task = Classification(few if short else images, model, recipe, device)
        recipes = [brief if short else recipe]
        trainer = Trainer([model], recipes, task, seed=0, device=device, dtype=dtype)
        for epoch in range(trainer.epochs):
            trainer.epoch(epoch)

    return theirs, ours


@cache
def contest(name, device):
    if name == "resnet":
        return resnet_contest(device)
    if name == "reference":
        return grid_contest(reference_pair(), device, "mixed")
    return grid_contest(highway_sweep() if name == "sweep" else chapter_one_grid(), device)


def timed(name, device, side, short=False):
    run = contest(name, device)[side]
    start = time.perf_counter()
    run(short)  # each side ends by reading a score, so the device has finished
    return time.perf_counter() - start


def race(name, device):
    print(f"{describe(device)}, {cores()} cores, torch {torch.__version__}")
    if name == "reference" or (name, device.type) == ("resnet", "cuda"):
        print(f"skipnb trains in {training_dtype(device)}, and the tutorial in torch.float32")
    theirs, ours = [], []
    # The baseline has a process of its own, out of reach of skipnb's process-wide settings.
    with ProcessPoolExecutor(1, get_context("spawn")) as other:
        warming = other.submit(timed, name, device, 0, short=True)
        timed(name, device, 1, short=True)
        warming.result()
        for _ in range(ROUNDS[name]):
            theirs.append(other.submit(timed, name, device, 0).result())
            ours.append(timed(name, device, 1))
            print(f"tutorial {theirs[-1]:6.2f} s   skipnb {ours[-1]:6.2f} s", flush=True)
    print(f"ratio {statistics.median(theirs) / statistics.median(ours):.2f}")


def step_cost(model, options, members):
    """Seconds a step, and the peak memory that training adds, in a fresh process on one thread."""
    import resource  # Windows has none, and the other benchmarks do without it

    torch.set_num_threads(1)
    cpu = torch.device("cpu")
    x = torch.randn(128, 784) if model == "highway_mlp" else torch.randn(128, 3, 32, 32)
    y = torch.randint(10, (128,))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    config = Config(model, options, Data("mnist"), Recipe(epochs=9, lr=1e-4))
    models = [config.build() for _ in range(members)]
    tune_allocator(models[0])
    task = Classification(Images(x, y, x, y, x[0]), models[0], config.recipe, cpu)
    trainer = Trainer(models, [config.recipe] * members, task, seed=0, device=cpu)
    seconds = []
    for epoch in range(4 if model == "highway_mlp" else 1):
        start = time.perf_counter()
        sum(trainer.stepping(epoch))
        seconds.append(time.perf_counter() - start)
    mebibyte = 2**20 if sys.platform == "darwin" else 1024  # in the system's own unit
    return min(seconds), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / mebibyte


def depth_table():
    cases = [("highway_mlp", {"depth": d, "gate_bias": -8}, m) for m in (1, 8) for d in (100, 1000)]
    cases += [("cifar_resnet", {"depth": 110, "checkpoint": on}, 1) for on in (False, True)]
    cases += [("cifar_resnet", {"depth": 1202, "checkpoint": True}, 1)]
    for case in cases:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, megabytes = fresh.submit(step_cost, *case).result()
        print(
            f"{case[2]} × {case[0]} {case[1]}: {seconds:.3f} s a step, {megabytes:,.0f} MiB",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("name", choices=(*ROUNDS, "depth", "browser"))
    parser.add_argument("--device")
    arguments = parser.parse_args()
    chosen = pick_device(arguments.device)
    if arguments.name == "depth":
        depth_table()
    elif arguments.name == "browser":
        import browser  # it needs Playwright, which a machine with a GPU may lack

        browser.main()
    else:
        race(arguments.name, chosen)
