"""New heads for a trained backbone: a `start` run's `cifar_resnet`, or ImageNet's ResNet-18."""

from torch import Tensor, nn
from torch.nn.functional import interpolate

from skipnb.errors import require_counts
from skipnb.models.blocks import Network
from skipnb.models.imagenet import imagenet_resnet
from skipnb.models.layers import classifier, conv_bn
from skipnb.models.pretrained import pretrained_resnet
from skipnb.models.resnet import cifar_resnet
from skipnb.models.sizes import limited


class Detector(Network):
    """For every fourth pixel: a logit, and the logs of its distances to its box's four sides."""

    stride = 4


@limited
def transfer_classifier(
    depth: int,
    *,
    shortcut: str = "A",
    frozen: bool = True,
    width: int = 16,
    in_channels: int = 3,
    num_classes: int = 10,
) -> Network:
    """A linear classifier of a `cifar_resnet`'s standardised, pooled features.

    Args:
        depth: The backbone's number of layers, 6n + 2.
        shortcut: As for `cifar_resnet`.
        frozen: Fix the backbone's weights. Its batch norms' statistics still follow the new data.
        width: The first stage's channels. Each later stage doubles them.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_counts(num_classes=num_classes)
    backbone = cifar_resnet(depth, shortcut=shortcut, width=width, in_channels=in_channels)
    backbone.requires_grad_(not frozen)
    standardise = nn.BatchNorm1d(4 * width, affine=False)
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), standardise, nn.Linear(4 * width, num_classes)]
    return Network(backbone.stem, backbone.body, nn.Sequential(*head))


@limited
def detector(
    depth: int, *, shortcut: str = "A", frozen: bool = True, width: int = 16, in_channels: int = 1
) -> Detector:
    """One 3×3 layer and a 1×1 output on the backbone's last maps. It finds objects of one class.

    Args:
        depth: The backbone's number of layers, 6n + 2.
        shortcut: As for `cifar_resnet`.
        frozen: Fix the backbone's weights. Its batch norms' statistics still follow the new data.
        width: The first stage's channels. Each later stage doubles them.
        in_channels: The images' channels: 3 for colour, 1 for grey.

    Returns:
        A `Network` that gives, for every fourth pixel, a logit and the logs of its distances to the
        four sides of its box.
    """
    backbone = cifar_resnet(depth, shortcut=shortcut, width=width, in_channels=in_channels)
    backbone.requires_grad_(not frozen)
    head = nn.Sequential(*conv_bn(4 * width, 32, 3), nn.ReLU(), nn.Conv2d(32, 5, 1))
    return Detector(backbone.stem, backbone.body, head)


def frozen_resnet18(*, imagenet: bool) -> Network:
    """For small grey pictures of ten classes. Only the head learns; batch statistics stay too."""
    backbone = pretrained_resnet(18) if imagenet else imagenet_resnet(18)
    backbone.eval().requires_grad_(False)
    return Network(nn.Sequential(_Enlarge(), backbone.stem), backbone.body, classifier(512, 10))


class _Enlarge(nn.Module):
    """ImageNet's networks are used to colour, and their stem quarters the side."""

    def forward(self, x: Tensor) -> Tensor:
        return interpolate(x, size=48, mode="bilinear").expand(-1, 3, -1, -1)
