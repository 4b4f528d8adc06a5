"""Chapter 14: the residual streams of published transformers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from skipnb.errors import require_choice
from skipnb.experiments.claims import Precondition
from skipnb.experiments.stream import layers, pruning
from skipnb.experiments.stream.published import language_model
from skipnb.experiments.stream.survey import PassageClaim, Survey

_SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
SURVEYS = {
    survey.name: survey
    for survey in (
        Survey("gpt2", "openai-community/gpt2", layers.of_language_model),
        Survey("smollm2", _SMOLLM2, layers.of_language_model),
        Survey("vit", "google/vit-base-patch16-224", layers.of_vision_transformer),
        Survey("pruning", _SMOLLM2, pruning.benchmark),
    )
}


def surveyed(name: str) -> dict[str, Any]:
    """The book's measurements of a published model. It downloads nothing.

    Args:
        name: "gpt2", "smollm2", "vit", or "pruning" for the benchmark on SmolLM2.

    Returns:
        A dictionary. Under "passages" are arrays with a row for each passage, or photograph.
    """
    require_choice("survey", name, SURVEYS)
    return SURVEYS[name].recorded()


def _perplexity(name: str, pick: Callable = float) -> Callable[[dict], float]:
    return lambda passage: np.exp(pick(passage[name]))


def _middle(values: np.ndarray) -> float:
    """The mean over the middle half of the layers."""
    return values[len(values) // 4 : -(len(values) // 4)].mean()


def _turn(quarter: int) -> Callable[[dict], float]:
    """The first and the last layer, which translate into and out of the stream, are left out."""
    return lambda passage: np.array_split(passage["turn"][1:-1], 4)[quarter].mean()


_PREDICTS = Precondition(
    "the intact model predicts the text: its perplexity is under 200",
    lambda rows: rows["intact"].mean() < np.log(200),  # type: ignore[call-overload]
)
_LAD = "Lad et al. 2024 (eight language models, GPT-2 among them)"


def _of_layers(survey: str, model: str) -> Iterator[PassageClaim]:
    def claim(name: str, statement: str, **rest: Any) -> PassageClaim:
        shared: dict[str, Any] = {"unit": "ratio", "smallest": 1.02, "precondition": _PREDICTS}
        statement = f"In {model}, {statement}"
        return PassageClaim(
            id=f"{name}-{survey}", experiment=SURVEYS[survey], statement=statement, **shared, **rest
        )

    yield claim(
        "first-layer-matters-most",
        "deleting the first layer raises the perplexity more than deleting any inner one.",
        paper=f"{_LAD}: deleting the first layer is ruinous, and a middle one mild.",
        larger=("first", _perplexity("deleted", lambda losses: losses[0])),
        smaller=("worst inner one", _perplexity("deleted", lambda losses: losses[1:-1].max())),
    )
    yield claim(
        "swapping-beats-deleting",
        "deleting a middle layer raises the perplexity more than swapping it with the next.",
        paper=f"{_LAD}: in the middle, swapping neighbours does less harm than deleting.",
        larger=("deleted", _perplexity("deleted", _middle)),
        smaller=("swapped", _perplexity("swapped", _middle)),
    )
    yield claim(
        "repeating-beats-deleting",
        "deleting a middle layer raises the perplexity more than running it twice.",
        kind="question",
        paper="Not tested by Lad et al. 2024.",
        larger=("deleted", _perplexity("deleted", _middle)),
        smaller=("repeated", _perplexity("repeated", _middle)),
    )
    yield claim(
        "stream-grows",
        "the median token's norm is larger before the last layer than after the first.",
        paper="Heimersheim and Turner 2023: it grows by about 4.5% a layer in GPT-2 XL.",
        larger=("before the last", lambda passage: passage["norm"][-2]),
        smaller=("after the first", lambda passage: passage["norm"][1]),
    )
    yield claim(
        "late-layers-turn-less",
        "the first quarter of the inner layers turn the stream by more degrees each than the last.",
        paper="Gromov et al. 2024 (models of 2.7 to 70 billion parameters): the angles are "
        "smallest in the deep layers, but for the last.",
        larger=("early", _turn(0)),
        smaller=("late", _turn(3)),
    )
    yield claim(
        "massive-activations-matter",
        "zeroing the first token's few huge entries, halfway up, raises the perplexity more than "
        "zeroing as many of its next largest.",
        paper="Sun et al. 2024: zeroing four activations of LLaMA2-7B ruins it; they do so in the "
        "layer where those first appear.",
        larger=("huge", _perplexity("huge zeroed")),
        smaller=("next largest", _perplexity("next zeroed")),
    )


def _against(name: str, method: str, words: str, paper: str) -> PassageClaim:
    def at_four(losses: np.ndarray) -> float:
        return losses[pruning.DROPS.index(4)]

    return PassageClaim(
        id=f"prune-beats-{name}",
        kind="question",
        experiment=SURVEYS["pruning"],
        statement=f"Without 4 of SmolLM2's 30 layers, the perplexity is higher if {words} than if "
        "skipnb.prune chooses them.",
        paper=paper,
        larger=(method, _perplexity(method, at_four)),
        smaller=("prune", _perplexity("prune", at_four)),
        unit="ratio",
        smallest=1.02,
        precondition=_PREDICTS,
    )


CLAIMS = (
    *_of_layers("gpt2", "GPT-2"),
    *_of_layers("smollm2", "SmolLM2"),
    _against(
        "shortgpt",
        "ShortGPT",
        "ShortGPT's score chooses them",
        "Not tested at this size: Men et al. 2024 prune models of 7 and 13 billion parameters.",
    ),
    _against(
        "last-layers",
        "last layers",
        "they are the last four",
        "Not tested: Gromov et al. 2024 spare the very last layer, and fine-tune afterwards.",
    ),
)

__all__ = ["language_model", "surveyed"]
