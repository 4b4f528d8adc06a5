"""Ways to choose the layers to drop, each choosing on one text and scored on others."""

from typing import Any

import torch
from torch import Tensor

from skipnb.auditing import audit, prune
from skipnb.auditing.surgery import without
from skipnb.experiments.stream import published
from skipnb.experiments.stream.published import passage_losses, rearranged, streams
from skipnb.experiments.stream.survey import Results

DROPS = (2, 4, 8)
PROMPTS = ("The best way to learn a language is", "Once upon a time, a small robot")


def benchmark(repository: str) -> Results:
    model, tokenizer = published.language_model(repository)
    model.config.use_cache = False
    choosing = published.encoded(tokenizer, published.novel_passages(0, 12))
    modern = published.encoded(tokenizer, published.modern_passages())
    novel = published.encoded(tokenizer, published.novel_passages(1, len(modern)))
    orders = _orders(model, choosing)

    def losses(dropped: list[int], tokens: Tensor) -> Tensor:
        with rearranged(
            model, (i for i in range(model.config.num_hidden_layers) if i not in dropped)
        ):
            return passage_losses(model(tokens).logits, tokens)

    def written(dropped: list[int]) -> list[str]:
        smaller: Any = without(model, [f"model.layers.{place}" for place in dropped])
        prompts = (tokenizer(prompt, return_tensors="pt") for prompt in PROMPTS)
        options = {"max_new_tokens": 24, "do_sample": False, "use_cache": True}
        return [tokenizer.decode(smaller.generate(**prompt, **options)[0]) for prompt in prompts]

    passages = {"intact": losses([], modern), "intact, novel": losses([], novel)}
    texts = {"intact": written([])}
    for method, order in orders.items():
        passages[method] = torch.stack([losses(order[:drop], modern) for drop in DROPS], 1)
        passages[f"{method}, novel"] = losses(order[:4], novel)
        texts |= {f"{method}, {drop}": written(order[:drop]) for drop in DROPS}
    return {"passages": passages, "drops": DROPS, "orders": orders, "texts": texts}


def _orders(model: Any, tokens: Tensor) -> dict[str, list[int]]:
    """For each method, the layers in the order in which it drops them."""
    stream, layers = streams(model, tokens), list(range(model.config.num_hidden_layers))
    report = audit(
        model, tokens, cuts="branch", metric=lambda out: passage_losses(out.logits, tokens).mean()
    )

    def summed(field: str) -> Tensor:
        return torch.tensor([getattr(skip, field) for skip in report.skips]).view(-1, 2).sum(1)

    scores = {
        "ShortGPT": 1 - torch.cosine_similarity(stream[:-1], stream[1:], dim=-1).mean((1, 2)),
        "last layers": -torch.tensor(layers),
        "last layers but one": -torch.tensor([*layers[:-1], -1]),
        "branch_cut": summed("branch_cut"),
        "ratio": summed("ratio"),
        "branch_gradient": summed("branch_gradient"),
    }
    order: list[int] = []
    smaller: Any = model
    while len(order) < max(DROPS):  # four at a time, so that the first four are those of drop=4
        left = [place for place in layers if place not in order]
        smaller = prune(smaller, [{"input_ids": tokens}], drop=4)
        order += [left[int(name.rpartition(".")[2])] for name in smaller.dropped_layers]
    return {"prune": order} | {k: v.argsort()[: max(DROPS)].tolist() for k, v in scores.items()}
