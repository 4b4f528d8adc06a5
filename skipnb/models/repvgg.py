"""RepVGG (Ding et al., 2021): trained with three branches a layer, then merged into one."""

import copy
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from skipnb.errors import OptionError, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.layers import classifier, conv_bn, require_stages
from skipnb.models.sizes import limited


class Sum(nn.ModuleList):
    """Several functions of one input, added."""

    def forward(self, x: Tensor) -> Tensor:
        first, *rest = (part(x) for part in self)
        return sum(rest, first)


@limited
def repvgg(
    *,
    layers: Sequence[int] = (1, 2, 4, 14, 1),
    widths: Sequence[int] = (64, 96, 192, 384, 1408),
    branches: bool = True,
    first_stride: int = 2,
    in_channels: int = 3,
    num_classes: int = 1000,
) -> Network:
    """By default RepVGG-A2. A layer is ReLU(BN(3×3) + BN(1×1) + BN(x)), or only its first term.

    Each stage opens with a stride of 2, and BN(x) is there only where the shape stays the same.

    Args:
        layers: The number of layers in each stage.
        widths: The channels of each stage.
        branches: Whether the layers have their 1×1 and identity terms.
        first_stride: The first stage's stride. Use 1 for small images.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_stages(widths, layers)
    require_counts(first_stride=first_stride, in_channels=in_channels, num_classes=num_classes)
    body, inputs = [], in_channels
    for stage, (count, outputs) in enumerate(zip(layers, widths, strict=True)):
        for stride in [2 if stage else first_stride] + [1] * (count - 1):
            branch = nn.Sequential(*conv_bn(inputs, outputs, 3, stride))
            # Drawn even if unused, so that both variants start from the same 3×3 weights.
            shortcut = Sum([nn.Sequential(*conv_bn(inputs, outputs, 1, stride))])
            if stride == 1 and inputs == outputs:
                shortcut.append(nn.Sequential(nn.BatchNorm2d(outputs)))
            body.append(Block(branch, shortcut if branches else None, after=nn.ReLU()))
            inputs = outputs
    return Network(nn.Identity(), body, classifier(inputs, num_classes))


@torch.no_grad()
def merge_branches(model: Network) -> Network:
    """A plain network of 3×3 convolutions that equals this `repvgg` in evaluation mode.

    Args:
        model: A `repvgg`, which is left as it is.

    Returns:
        A new `Network`, in evaluation mode, with one convolution a layer.
    """
    body = []
    for block in copy.deepcopy(model.body):
        if not isinstance(block, Block) or not _is_repvgg(block):
            raise OptionError("Only the layers of an unmerged repvgg can be merged.")
        layer, _ = block.branch.children()
        routes = [] if block.shortcut is None else block.shortcut.children()
        kernels, biases = zip(
            *(_folded(*r.children()) for r in [block.branch, *routes]), strict=True
        )
        layer.weight, layer.bias = (nn.Parameter(torch.stack(t).sum(0)) for t in (kernels, biases))
        body.append(Block(layer, after=nn.ReLU()))
    return Network(nn.Identity(), body, copy.deepcopy(model.head)).eval()


def _is_repvgg(block: Block) -> bool:
    kinds = [type(part) for part in block.branch.children()]
    return kinds == [nn.Conv2d, nn.BatchNorm2d] and isinstance(block.shortcut, Sum | None)


def _folded(*route: nn.Module) -> tuple[Tensor, Tensor | None]:
    """The 3×3 kernel and the bias of a batch norm, or of a convolution and its batch norm."""
    norm = dict(route[-1].state_dict())
    identity = torch.diag(torch.ones_like(norm["weight"]))[:, :, None, None]
    kernel = route[0].get_parameter("weight") if len(route) == 2 else identity
    kernel = F.pad(kernel, [(3 - kernel.shape[-1]) // 2] * 4)
    statistics = norm["running_mean"], norm["running_var"], vars(route[-1])["eps"]
    return fuse_conv_bn_weights(kernel, None, *statistics, norm["weight"], norm["bias"])
