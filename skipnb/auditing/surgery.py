"""Which layers of a model can be taken out, and the model without them."""

import copy
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn

from skipnb.auditing.batches import Batch
from skipnb.auditing.borrowing import copied
from skipnb.auditing.cutting import following
from skipnb.auditing.merges import Call, Merge
from skipnb.auditing.operations import tensors_in
from skipnb.auditing.tracing import Tracer
from skipnb.errors import OptionError

# What Hugging Face configurations call the length of a stack, in the order in which to look.
_DEPTHS = {
    "decoder": ("num_decoder_layers", "decoder_layers", "num_hidden_layers"),
    "other": ("encoder_layers", "num_layers", "num_hidden_layers"),
}


class _Finder(Tracer):
    def __init__(self, model: nn.Module) -> None:
        super().__init__(model)
        self.modules: dict[str, None] = {}

    def merge(self, merge: Merge, call: Call) -> Any:
        self.modules[merge.module] = None
        return call.run()


def removable(model: nn.Module, batch: Batch) -> list[str]:
    """The members of a stack that hold a skip, and give back a tensor of the shape they took."""
    keeps_shape: dict[nn.Module, bool] = {}

    def compare(layer: nn.Module, args: tuple, kwargs: dict, output: Any) -> None:
        before, after = (next(tensors_in(side), None) for side in ([args, kwargs], output))
        same = before is not None and after is not None and before.shape == after.shape
        keeps_shape[layer] = keeps_shape.get(layer, True) and same

    finder = _Finder(model)
    with ExitStack() as stack, torch.no_grad():
        for part in model.modules():
            stack.enter_context(part.register_forward_hook(compare, with_kwargs=True))
        stack.enter_context(following(model, finder))
        args, kwargs = copied((batch.args, batch.kwargs))
        model(*args, **kwargs)
    kind = type(model).__name__
    if not finder.modules:
        raise OptionError(f"{kind} has no skips, so it has no way round a layer that is dropped.")
    if not (layers := _layers(model, finder.modules)):
        raise OptionError(
            f"{kind} keeps no layers with skips in an nn.Sequential or nn.ModuleList."
        )
    found = [name for name in layers if keeps_shape.get(model.get_submodule(name))]
    return [name for name in found if not _holds_shared_weights(model, name)]


def _layers(model: nn.Module, merging: Collection[str]) -> list[str]:
    """Around each skip, the innermost member of a stack whose class holds skips more than once."""
    modules = dict(model.named_modules())

    def members(name: str) -> Iterator[str]:
        while name in modules and name:
            stack = name.rpartition(".")[0]
            if isinstance(modules[stack], nn.Sequential | nn.ModuleList):
                yield name
            name = stack

    def kind(name: str) -> tuple[str, type]:
        return name.rpartition(".")[0], type(modules[name])

    around = [found for name in merging if (found := list(members(name)))]
    kinds = Counter(map(kind, {name for names in around for name in names}))
    chosen = (next((n for n in names if kinds[kind(n)] > 1), names[0]) for names in around)
    return list(dict.fromkeys(chosen))


def _holds_shared_weights(model: nn.Module, name: str) -> bool:
    """As T5's first layer holds the position biases of all, which its configuration insists on."""
    stack = model.get_submodule(name.rpartition(".")[0])
    own, last = (len([*layer.parameters()]) for layer in (model.get_submodule(name), stack[-1]))  # type: ignore[index]
    return _is_configured(model) and own > last


def without(model: nn.Module, layers: Collection[str]) -> nn.Module:
    """A smaller model that shares the tensors of this one."""
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    smaller = copy.deepcopy(model, shared)
    stacks = dict.fromkeys(name.rpartition(".")[0] for name in layers)
    for name, stack in [(name, smaller.get_submodule(name)) for name in stacks]:
        members = stack._modules
        stays = [f"{name}.{key}".lstrip(".") not in layers for key in members]
        kept = [item for item, stay in zip(members.items(), stays, strict=True) if stay]
        numbered = all(key.isdigit() for key in members)
        members.clear()
        members.update((str(i) if numbered else key, part) for i, (key, part) in enumerate(kept))
        if _is_configured(model):
            _configure(smaller, name, stays)
    if stacks and _is_configured(model):
        _rebuild(smaller, stacks)
    return smaller


def _is_configured(model: nn.Module) -> bool:
    return hasattr(model, "save_pretrained") and hasattr(getattr(model, "config", None), "to_dict")


def _configure(model: nn.Module, stack: str, stays: list[bool]) -> None:
    """Shorten the depth, and each list with an entry for every layer, wherever it is written."""
    names = _DEPTHS["decoder" if "decoder" in stack.split(".") else "other"]
    parts = stack.split(".")
    owners = [model.get_submodule(".".join(parts[:end])) for end in range(len(parts))]
    for config in {id(o.config): o.config for o in owners if hasattr(o, "config")}.values():
        depth = next((name for name in names if hasattr(config, name)), None)
        if depth and getattr(config, depth) == len(stays):
            setattr(config, depth, sum(stays))
            for key, value in vars(config).items():
                if "layer" in key and isinstance(value, list) and len(value) == len(stays):
                    vars(config)[key] = [v for v, stay in zip(value, stays, strict=True) if stay]


def _rebuild(model: nn.Module, stacks: Collection[str]) -> None:
    """Make it the model that its configuration describes, so that it is the same once reloaded."""
    with torch.device("meta"):
        described = type(model)(copy.deepcopy(model.config))
    ours, theirs = ({k: v.shape for k, v in m.state_dict().items()} for m in (model, described))
    if ours != theirs:
        raise OptionError(
            f"{type(model.config).__name__} cannot describe the model without those layers, so it "
            "could not be loaded again. Use Report.cut to try it without their branches."
        )
    for stack in stacks:
        pairs = (m.get_submodule(stack).modules() for m in (model, described))
        for part, model_part in zip(*pairs, strict=False):
            # Such as the layer's index, which is its place in the cache of keys and values.
            numbers = {k: v for k, v in vars(model_part).items() if type(v) in (int, float)}
            vars(part).update(numbers)
