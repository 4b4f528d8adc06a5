"""Probes that a configuration can ask to have stored in its record."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, combinations
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from skipnb import detection, probes, segmentation
from skipnb.errors import OptionError
from skipnb.models import Network
from skipnb.models.hyper import Mix
from skipnb.models.linearised import Linearised
from skipnb.models.segmenter import Segmenter
from skipnb.models.transfer import Detector


@dataclass(frozen=True)
class Measurement:
    take: Callable[[Any, Any, Any], dict[str, Any]]  # from the model, inputs and targets
    examples: int  # the first so many of the split
    every_epoch: bool = False  # before training and after each epoch; otherwise only at the end
    split: str = "train"


def _gates(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    activity = probes.gate_activity(model, x)
    lesions = probes.lesion_losses(model, x, y)
    return {
        "mean_bias": activity["bias"].mean(1).tolist(),
        "mean_gate": activity["gate"].mean((1, 2)).tolist(),
        "lesion_loss": lesions["loss"],
        "lesion_error": lesions["error"],
        "intact_error": (model.head(activity["output"][-1]).argmax(1) != y).float().mean().item(),
    }


def _responses(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    return {"std": probes.layer_responses(model, x)}


def _views(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    """The probabilities are kept so that runs can be joined into an ensemble."""
    views = probes.view_probabilities(model, x)
    errors = {name: (p.argmax(1) != y).float().mean().item() for name, p in views.items()}
    percent = (100 * views["five-scales"]).nan_to_num().round().int()
    return {"error": errors, "percent": percent.tolist(), "labels": y.tolist()}


def _reuse(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    weights = probes.connection_weights(model)
    # A reader's weights are compared with each other: batch norm undoes their common scale.
    totals: dict[tuple[int, int], list[float]] = {}
    for (block, _, reader), weight in weights.items():
        totals.setdefault((block, reader), []).append(weight)
    share = {c: weight / max(totals[c[0], c[2]]) for c, weight in weights.items()}
    distant = sorted((c for c in weights if c[1] < c[2]), key=share.__getitem__)
    quarter = len(distant) // 4
    groups = {
        "none": [],
        "weakest": distant[:quarter],
        "strongest": distant[len(distant) - quarter :],
        "distant": distant,
    }
    return {
        "connections": [list(connection) for connection in weights],
        "weight": list(share.values()),
        "cut_loss": [probes.cut_connections(model, x, y, [c])["loss"] for c in weights],
        "groups": {name: probes.cut_connections(model, x, y, cut) for name, cut in groups.items()},
    }


def _masks(model: Segmenter, images: list[Tensor], masks: list[Tensor]) -> dict[str, Any]:
    """Each score's mean over the images, from a single view and from four rotations."""
    measured = {}
    for name, rotations in (("single", False), ("rotated", True)):
        answers = (segmentation.predict(model, i, tile=512, rotations=rotations) for i in images)
        guesses = (probabilities.max(0).indices for probabilities in answers)
        scores = list(map(segmentation.mask_scores, guesses, masks))
        measured[name] = {key: fmean(score[key] for score in scores) for key in scores[0]}
    return measured


@torch.no_grad()
def _pooled(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    """What reaches the pooling, in training mode: stale running statistics are another fault."""
    model = copy.deepcopy(model).train()
    maps = model.body(model.stem(x))
    if not maps.isfinite().all():
        return {"dead": math.nan, "zeros": math.nan}
    silent = maps.amax((0, 2, 3)) == 0
    return {"dead": silent.float().mean().item(), "zeros": (maps == 0).float().mean().item()}


def _surface(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    steps = [step / 10 for step in range(-10, 11)]
    return {"steps": steps, "loss": probes.loss_surface(model, x, y, steps).tolist()}


@torch.no_grad()
def _lesions(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    model = copy.deepcopy(model).eval()
    groups = probes.movable_blocks(model, x)
    movable = [index for group in groups for index in group]
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    counts = [count for count in (1, 2, 5, 10, 20, 30) if count <= len(movable)]

    def error(**lesion: Any) -> float:
        damaged = probes.lesioned(model, **lesion)
        return (torch.cat([damaged(p) for p in x.split(128)]).argmax(1) != y).float().mean().item()

    def draws(choices: list[Any], count: int) -> list[list[Any]]:
        return [[choices[i] for i in torch.randperm(len(choices))[:count]] for _ in range(3)]

    blocks = range(len(model.body))
    deletable = [i for i in blocks if i in movable or model.body[i].shortcut is not None]
    return {
        "intact": error(),
        "movable": movable,
        "single": [error(delete=[i]) if i in deletable else math.nan for i in blocks],
        "counts": counts,
        "deleted": [[error(delete=chosen) for chosen in draws(movable, n)] for n in counts],
        "swapped": [[error(swap=chosen) for chosen in draws(pairs, n)] for n in counts],
    }


def _paths(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    norms = probes.path_gradients(model, x, y, range(len(model.body) + 1), samples=min(len(x), 20))
    return {"mean_norm": norms.mean(1).tolist()}


def _slopes(model: Linearised, x: Tensor, y: Tensor) -> dict[str, Any]:
    if not isinstance(model, Linearised):
        raise OptionError("The measurement 'slopes' needs a linearised_resnet.")
    nonlinear = [(~layer.linear).float().mean().item() for layer in model.layers()]
    return {"napl": model.napl(), "nonlinear": nonlinear}


def _thresholds(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    thresholds = [0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5]
    results = [probes.thresholded(model, x, y, threshold) for threshold in thresholds]
    return {
        "thresholds": thresholds,
        "error": [result["error"] for result in results],
        "shut": [fmean(result["shut"]) for result in results],
        "opening": results[0]["opening"],
    }


@torch.no_grad()
def _gain(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    """The largest absolute row sum of the product of the shortcuts' matrices so far."""
    shortcuts = [getattr(block, "shortcut", None) for block in model.body]
    matrices = [shortcut.matrix() for shortcut in shortcuts if isinstance(shortcut, Mix)]
    products = accumulate(matrices, lambda product, matrix: matrix @ product)
    return {"forward": [product.abs().sum(1).max().item() for product in products]}


def _boxes(model: Detector, images: list[Tensor], masks: list[Tensor]) -> dict[str, Any]:
    found = [detection.detect(model, image) for image in images]
    truths = [detection.boxes_of(mask) for mask in masks]
    overlaps = [percent / 100 for percent in range(50, 100, 5)]
    return {
        "iou": overlaps,
        "ap": [detection.average_precision(found, truths, o) for o in overlaps],
    }


MEASUREMENTS = {
    "boxes": Measurement(_boxes, examples=100, split="test"),
    "flow": Measurement(probes.flow, examples=128, every_epoch=True),
    "gain": Measurement(_gain, examples=1),
    "gates": Measurement(_gates, examples=10_000),
    "lesions": Measurement(_lesions, examples=512, split="test"),
    "masks": Measurement(_masks, examples=100, split="test"),
    "paths": Measurement(_paths, examples=32),
    "pooled": Measurement(_pooled, examples=256, every_epoch=True),
    "readouts": Measurement(probes.linear_probes, examples=2048, split="test"),
    "responses": Measurement(_responses, examples=1000),
    "reuse": Measurement(_reuse, examples=500),
    "slopes": Measurement(_slopes, examples=1, every_epoch=True),
    "surface": Measurement(_surface, examples=128),
    "thresholds": Measurement(_thresholds, examples=2000, split="test"),
    "views": Measurement(_views, examples=2500, split="test"),
}
