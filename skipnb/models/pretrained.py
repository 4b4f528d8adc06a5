"""Published ImageNet weights, loaded into our own classes."""

import json
import re
from pathlib import Path

import torch
from safetensors.torch import load_file

from skipnb.errors import SkipnbError, require_choice
from skipnb.models.blocks import Network
from skipnb.models.imagenet import IMAGENET_STAGES, imagenet_resnet


def pretrained_resnet(depth: int, *, weights: Path | str | None = None) -> Network:
    """An `imagenet_resnet` with timm's trained weights (Wightman et al., 2021).

    Args:
        depth: 18 or 50, for `resnet18.a1_in1k` or `resnet50.a1_in1k`.
        weights: The path of a copy of its model.safetensors. Without one, the model hub's is
            fetched, once.

    Returns:
        A `Network` in evaluation mode, from normalised (N, 3, H, W) images to (N, 1000) logits,
        which `imagenet_classes` names.
    """
    require_choice("pretrained depth", depth, (18, 50))
    path = weights or from_hub(f"timm/resnet{depth}.a1_in1k", "model.safetensors")
    with torch.device("meta"):
        model = imagenet_resnet(depth)
    try:
        tensors = load_file(Path(path).expanduser())
        model.load_state_dict({_our_name(n, depth): t for n, t in tensors.items()}, assign=True)
    except Exception as error:
        cause = str(error)[:200]
        raise SkipnbError(f"{path} does not hold timm's ResNet-{depth}: {cause}") from error
    return model.eval()


def imagenet_classes() -> list[str]:
    """The names of ImageNet's classes, fetched from the model hub once.

    Returns:
        1,000 names, in the order of `pretrained_resnet`'s logits.
    """
    names = json.loads(from_hub("microsoft/resnet-50", "config.json").read_bytes())["id2label"]
    return [names[str(index)].split(",")[0] for index in range(len(names))]


def _our_name(name: str, depth: int) -> str:
    match = re.fullmatch(r"layer(\d)\.(\d+)\.(.*)", name)
    if not match:
        layer, rest = name.split(".", 1)
        return {"conv1": "stem.0.", "bn1": "stem.1.", "fc": "head.2."}[layer] + rest
    block = sum(IMAGENET_STAGES[depth][: int(match[1]) - 1]) + int(match[2])
    layer, rest = match[3].split(".", 1)
    if layer == "downsample":
        return f"body.{block}.shortcut.{rest}"
    place = 3 * (int(layer[-1]) - 1) + layer.startswith("bn")  # convolution, batch norm, ReLU
    return f"body.{block}.branch.{place}.{rest}"


def from_hub(repository: str, file: str) -> Path:
    """A file of the Hugging Face model hub, fetched once.

    Args:
        repository: Its owner and name, as "owner/name".
        file: The file's path in that repository.

    Returns:
        The path of the copy on this machine.
    """
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(repository, file), str):
        return Path(cached)
    try:
        # Offline, this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file), timeout=10)
        return Path(hub.hf_hub_download(repository, file))
    except Exception as error:  # the client raises those of its HTTP library too
        raise SkipnbError(
            f"{file} of {repository} is not on this machine, and could not be fetched from the "
            f"Hugging Face model hub ({type(error).__name__}). Connect, and try again."
        ) from error
