"""What each layer of a published transformer writes, and what moving it does."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from skipnb.auditing.tokens import MASSIVE
from skipnb.datasets import read_image
from skipnb.experiments.stream import published
from skipnb.experiments.stream.published import layers_of, lens, passage_losses, rearranged, streams
from skipnb.experiments.stream.survey import Results
from skipnb.files import SAMPLES
from skipnb.progress import progress_bar

SENTENCES = (
    "The Eiffel Tower is in the city of",
    "When Mary and John went out, John gave a drink to",
    "one, two, three, four, five,",
)


def of_language_model(repository: str) -> Results:
    model, tokenizer = published.language_model(repository)
    model.config.use_cache = False
    tokens = published.encoded(tokenizer, published.modern_passages())

    def losses() -> Tensor:
        return passage_losses(model(tokens).logits, tokens)

    stream = streams(model, tokens)
    passages = {"intact": losses()} | _sizes(stream) | _edits(model, losses)
    passages["lens"] = torch.stack([passage_losses(lens(model, s), tokens) for s in stream], 1)
    silenced, example = _massive(model, stream, losses)
    sentences = {text: _guesses(model, tokenizer, text) for text in SENTENCES}
    return {"passages": passages | silenced, "massive": example, "sentences": sentences}


def of_vision_transformer(repository: str) -> Results:
    model = published.pretrained("AutoModelForImageClassification", repository)
    paths = sorted((SAMPLES / "photographs").iterdir())
    resized = (
        interpolate(read_image(p)[None], 224, mode="bilinear", antialias=True) for p in paths
    )
    images = 2 * torch.cat(list(resized)) - 1
    stream = streams(model, images)
    by_layer = lens(model, stream[:, :, 0]).softmax(-1).transpose(0, 1)  # (N, layers + 1, classes)
    answers = by_layer[:, -1].argmax(1)

    def losses() -> Tensor:
        """With no labels, the surprise at the intact model's answer."""
        return nn.functional.cross_entropy(model(images).logits, answers, reduction="none")

    photographs = {}
    for path, chances, answer in zip(paths, by_layer, answers, strict=True):
        names = [model.config.id2label[label].split(",")[0] for label in chances.argmax(1).tolist()]
        photographs[path.name] = {"best": names, "answer": chances[:, answer]}
    passages = {"intact": losses()} | _sizes(stream) | _edits(model, losses)
    return {"passages": passages, "photographs": photographs}


def _sizes(stream: Tensor) -> dict[str, Tensor]:
    """For each passage and layer: the first token's norm, and medians over the other tokens."""
    before, after = stream[:-1], stream[1:]
    cosines = torch.cosine_similarity(before, after, dim=-1)
    by_token = {
        "norm": stream.norm(dim=-1),
        "write": (after - before).norm(dim=-1),
        "turn": cosines.clamp(-1, 1).acos().rad2deg(),
    }
    medians = {name: values[..., 1:].quantile(0.5, -1).T for name, values in by_token.items()}
    energy = by_token["norm"].square()
    first = {"first norm": by_token["norm"][..., 0], "first share": energy[..., 0] / energy.sum(-1)}
    return medians | {name: values.T for name, values in first.items()}


def _edits(model: nn.Module, losses: Callable[[], Tensor]) -> dict[str, Tensor]:
    usual = list(range(depth := len(layers_of(model))))
    orders = {
        "deleted": [usual[:i] + usual[i + 1 :] for i in usual],
        "swapped": [[*usual[:i], i + 1, i, *usual[i + 2 :]] for i in usual[:-1]],
        "repeated": [usual[: i + 1] + usual[i:] for i in usual],
    }

    def measured(order: list[int]) -> Tensor:
        bar.update()
        with rearranged(model, order):
            return losses()

    with progress_bar("moving layers", 3 * depth - 1, unit="pass") as bar:
        return {name: torch.stack([*map(measured, own)], 1) for name, own in orders.items()}


def _massive(
    model: nn.Module, stream: Tensor, losses: Callable[[], Tensor]
) -> tuple[dict[str, Tensor], Results]:
    """Halfway up, zero the first token's few huge entries; or as many of its next largest."""
    layer = len(stream) // 2
    first = stream[layer, :, 0].mean(0)
    ranked = first.abs().argsort(descending=True)
    count = int((first.abs() > first.abs().max() / MASSIVE).sum())

    def with_entries(entries: Tensor, values: Tensor | float) -> Tensor:
        def overwrite(_: nn.Module, inputs: Any, output: Tensor) -> None:
            output[:, 0, entries] = values

        with layers_of(model)[layer - 1].register_forward_hook(overwrite):
            return losses()

    huge, others = ranked[:count], ranked[count : 2 * count]
    silenced = {"huge zeroed": with_entries(huge, 0.0), "next zeroed": with_entries(others, 0.0)}
    silenced["huge fixed"] = with_entries(huge, first[huge])
    return silenced, {"layer": layer, "count": count, "entries": stream[layer, 0, :2]}


def _guesses(model: nn.Module, tokenizer: Any, text: str) -> Results:
    """The lens's five best guesses, by layer and token."""
    tokens = torch.tensor([tokenizer(text).input_ids])
    chances, best = lens(model, streams(model, tokens)[:, 0]).softmax(-1).topk(5)
    words = [[[tokenizer.decode(t) for t in five] for five in layer] for layer in best.tolist()]
    return {"tokens": [*map(tokenizer.decode, tokens[0])], "best": words, "chances": chances}
