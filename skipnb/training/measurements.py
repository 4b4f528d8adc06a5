"""Probes that a configuration can ask to have stored in its record."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from torch import Tensor

from skipnb import probes, segmentation
from skipnb.models import Network
from skipnb.models.segmenter import Segmenter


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


MEASUREMENTS = {
    "flow": Measurement(probes.flow, examples=128, every_epoch=True),
    "gates": Measurement(_gates, examples=10_000),
    "masks": Measurement(_masks, examples=100, split="test"),
    "responses": Measurement(_responses, examples=1000),
    "reuse": Measurement(_reuse, examples=500),
    "views": Measurement(_views, examples=2500, split="test"),
}
