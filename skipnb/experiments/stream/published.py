"""Published transformers, the text that they are shown, and ways into their layers."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from skipnb.errors import SkipnbError
from skipnb.files import SAMPLES
from skipnb.models import from_hub

LENGTH = 48  # tokens of a passage


def language_model(repository: str) -> tuple[Any, Any]:
    """Fetch a language model from the Hugging Face model hub, once. It needs the `hub` extra.

    Args:
        repository: Its owner and name, such as "openai-community/gpt2".

    Returns:
        The model, in float32 and evaluation mode, and its tokenizer.
    """
    model = pretrained("AutoModelForCausalLM", repository, "tokenizer.json")
    import transformers

    return model, transformers.AutoTokenizer.from_pretrained(model.name_or_path)


def pretrained(task: str, repository: str, *files: str) -> Any:
    try:
        import transformers
    except ImportError:
        raise SkipnbError("This needs the transformers package: skipnb's hub extra.") from None
    for file in ("config.json", *files, "model.safetensors"):
        folder = from_hub(repository, file).parent
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, task).from_pretrained(folder, dtype=torch.float32)


def modern_passages() -> list[str]:
    return (SAMPLES / "passages.txt").read_text(encoding="utf-8").strip().split("\n\n")


def novel_passages(half: int, count: int) -> list[str]:
    """Long paragraphs, evenly spaced through the first (0) or second (1) half of the novel."""
    text = (SAMPLES / "moby-dick.txt").read_text(encoding="utf-8")
    long = [" ".join(words) for part in text.split("\n\n") if len(words := part.split()) > 80]
    middle = len(long) // 2
    return [long[half * middle + (2 * i + 1) * middle // (2 * count)] for i in range(count)]


def encoded(tokenizer: Any, passages: list[str]) -> Tensor:
    return torch.tensor([tokenizer(passage).input_ids[:LENGTH] for passage in passages])


def passage_losses(logits: Tensor, tokens: Tensor) -> Tensor:
    """Cross-entropy on the next token, in nats, for each passage."""
    return torch.stack([cross_entropy(a[:-1], b[1:]) for a, b in zip(logits, tokens, strict=True)])


def layers_of(model: nn.Module) -> nn.ModuleList:
    return next(part for part in model.modules() if isinstance(part, nn.ModuleList))


@contextmanager
def rearranged(model: Any, order: Iterable[int]) -> Iterator[None]:
    """For a while, the model runs these of its layers. It must be called without a cache."""
    stack = layers_of(model)
    layers = list(stack)

    def use(chosen: list[nn.Module]) -> None:
        del stack[:]
        model.config.num_hidden_layers = len(stack.extend(chosen))

    use([layers[place] for place in order])
    try:
        yield
    finally:
        use(layers)


def streams(model: nn.Module, *inputs: Tensor) -> Tensor:
    """Before the first layer and after each, (layers + 1, N, tokens, width), not normalised."""
    found, layers = [], layers_of(model)
    with ExitStack() as hooks:
        hooks.enter_context(layers[0].register_forward_pre_hook(lambda _, x: found.append(x[0])))
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(lambda *call: found.append(call[2])))
        model(*inputs)
    return torch.stack(found)


def lens(model: Any, stream: Tensor) -> Tensor:
    """The logits, were the network to end here."""
    *_, norm = (part for part in model.base_model.children() if "Norm" in type(part).__name__)
    *_, head = model.children()
    return head(norm(stream))
