"""What torch's functions mean for the flow of data, by name."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from torch import Tensor


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUMS, JOINS = _names("add sub subtract lerp"), _names("cat concat concatenate")
MERGES = SUMS | JOINS
ARITHMETIC = _names("add sub subtract rsub mul multiply div divide truediv true_divide")
PRODUCTS = _names("mul multiply")
SIGMOIDS = _names("sigmoid hardsigmoid expit")
# With weights, these are a single linear map: a projection, if a shortcut has just one.
LINEAR = _names(
    "linear matmul rmatmul mm mv bmm addmm addmv addbmm baddbmm einsum tensordot conv1d conv2d "
    "conv3d convolution conv_transpose1d conv_transpose2d conv_transpose3d"
)
LEARNED = LINEAR | _names(
    "bilinear embedding embedding_bag multi_head_attention_forward lstm gru rnn_tanh rnn_relu "
    "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell deform_conv2d"
)
# These carry their first argument along, and take at most a shape or a type from the others.
CARRIERS = _names(
    "view view_as reshape reshape_as flatten unflatten squeeze unsqueeze permute transpose t get "
    "movedim swapaxes contiguous clone detach to type type_as float half double bfloat16 cpu cuda "
    "expand expand_as broadcast_to repeat repeat_interleave tile roll flip narrow getitem pad "
    "interpolate pixel_shuffle pixel_unshuffle channel_shuffle masked_fill normalize "
    "chunk split tensor_split mean neg negative slice split_with_sizes alias to_copy unsafe_view "
    "constant_pad_nd fake_quantize_per_tensor_affine fused_moving_avg_obs_fake_quant"
)
# These can join a shortcut to a branch, in ways that have no two terms to measure.
SELECTIONS = _names("stack where maximum minimum max min fmax fmin logaddexp")
_PARTS = _names("getitem narrow chunk split tensor_split slice split_with_sizes")
_LIGHT_FAMILIES = ("pool", "dropout", "_norm", "upsample", "fake_quantize")


def name_of(function: Callable) -> str:
    """One name for `torch.add`, `x + y`, `y += x`, `x.add_(y)` and `aten.add.Tensor`."""
    name = _spelling(function).strip("_")
    return name[1:] if name in ("iadd", "radd", "isub", "imul", "rmul", "itruediv") else name


def is_in_place(function: Callable) -> bool:
    name = _spelling(function)
    return name.startswith("__i") or (name.endswith("_") and not name.endswith("__"))


def is_foreign(function: Callable) -> bool:
    """Whether it is an operator that another library has added to torch."""
    operator = getattr(function, "overloadpacket", function)
    return not getattr(operator, "_qualified_op_name", "aten::").startswith("aten::")


def _spelling(function: Callable) -> str:
    return getattr(function, "__name__", "").partition(".")[0]


def is_continuous(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def is_fresh(name: str) -> bool:
    return name.endswith("_like") or name.startswith("new_")


def is_light(name: str, source: Tensor, result: Tensor) -> bool:
    """Whether a shortcut may pass through this operation, and still be one."""
    if name in _PARTS:  # a crop or a stride is light; picking one time step is not
        sides = zip(source.shape, result.shape, strict=False)
        collapses = result.numel() < source.numel() and any(a > 2 and b == 1 for a, b in sides)
        return result.ndim >= source.ndim and not collapses
    return name in CARRIERS or name in LINEAR or any(part in name for part in _LIGHT_FAMILIES)


def merge_operands(name: str, args: tuple, kwargs: dict[str, Any]) -> list[Any]:
    if name in JOINS:
        return list(args[0] if args else kwargs["tensors"])
    return [*args, *(kwargs[key] for key in ("input", "other", "end", "weight") if key in kwargs)]


def tensors_in(value: Any) -> Iterator[Tensor]:
    """Through tuples, lists, dictionaries and dataclasses."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            if not isinstance(item, int | float | None):
                yield from tensors_in(item)
    elif isinstance(value, Mapping):
        yield from tensors_in(list(value.values()))
    elif is_dataclass(value) and not isinstance(value, type):
        yield from tensors_in([getattr(value, field.name) for field in fields(value)])


def input_tensors(value: Any, depth: int = 6) -> Iterator[Tensor]:
    """Also through the attributes of objects, such as a batch of graphs or a cache."""
    if isinstance(value, Tensor):
        yield value
    elif depth and isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from input_tensors(item, depth - 1)
    elif depth and hasattr(value, "__dict__") and not callable(value):
        yield from input_tensors(vars(value), depth)
    else:
        yield from tensors_in(value) if depth else ()
