"""Train a network that the reader has already built, on data in whatever form they have it."""

from typing import Any

from torch import nn

from skipnb.datasets import Images, Segmentation, Splits, load, load_splits
from skipnb.datasets.images import as_data
from skipnb.datasets.in_memory import as_images
from skipnb.errors import OptionError
from skipnb.progress import progress_bar
from skipnb.tasks import task_for
from skipnb.training.fast.devices import pick_device, training_dtype
from skipnb.training.loop import Trainer
from skipnb.training.own.checks import check_network
from skipnb.training.recipe import Recipe


def fit(
    model: nn.Module,
    data: Any,
    recipe: Recipe,
    *,
    seed: int = 0,
    device: str | None = None,
    precision: str = "float32",
    progress: bool = True,
) -> dict[str, list[float]]:
    """Train your own network in place, and store nothing.

    The network ends on the device where it started, in evaluation mode. A batch norm that is in
    evaluation mode, with its parameters frozen, keeps its statistics.

    Args:
        model: Returns logits: as a tensor, under the name "logits", or first in a tuple.
        data: A `Data` or its name; what `from_files` gave; `Images`, `Splits` or a
            `Segmentation`; or arrays or tensors, as `(x, y)` or `(x, y, test_x, test_y)`. Inputs
            are cast to the network's type, and not scaled. Without a test part, a fifth is held
            out.
        recipe: How to train.
        seed: Decides the order of batches, the augmentation and any dropout.
        device: "cpu", "cuda" and so on. By default, a CUDA GPU if there is one.
        precision: "mixed" trains in 16 bits where the device has them natively.
        progress: Whether to show a bar.

    Returns:
        "train_loss", "train_error", "test_loss" and "test_error", each with a value an epoch.
    """
    if not isinstance(model, nn.Module):
        raise OptionError(f"fit trains an nn.Module, not {model!r}. Build the network first.")
    chosen, examples = pick_device(device), _examples(data, model)
    dtype = training_dtype(chosen, precision)
    check_network(model, examples, recipe)
    home, task = next(model.parameters()).device, task_for(examples, model, recipe, chosen)
    curves: dict[str, list[float]] = {}
    try:
        trainer = Trainer(
            [model], [recipe], task, seed=seed, device=chosen, dtype=dtype, builtin=False
        )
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


def _examples(data: Any, model: nn.Module) -> Images | Splits:
    if isinstance(data, Segmentation | Splits):
        return data.hold_out() if isinstance(data, Segmentation) else data
    if not isinstance(data, Images | tuple | list):
        named = as_data(data)
        if named.has_masks:
            return load_splits(named)
        data = load(named)
    return as_images(data, model)
