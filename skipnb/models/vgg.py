"""The plain networks of Simonyan and Zisserman (2015), against which ResNet measured its cost."""

from torch import nn

from skipnb.errors import require_choice, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.layers import conv
from skipnb.models.sizes import limited

_STAGES = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}


@limited
def vgg(depth: int, *, num_classes: int = 1000) -> Network:
    """VGG-16 or VGG-19. Each block of the body is a stage: convolutions, then a pooling.

    Args:
        depth: 16 or 19.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, 3, H, W) images to (N, num_classes) logits.
    """
    require_choice("depth", depth, _STAGES)
    require_counts(num_classes=num_classes)
    body, inputs = [], 3
    for count, outputs in zip(_STAGES[depth], (64, 128, 256, 512, 512), strict=True):
        layers: list[nn.Module] = []
        for _ in range(count):
            layers += [conv(inputs, outputs, 3, bias=True), nn.ReLU()]
            inputs = outputs
        body.append(Block(nn.Sequential(*layers), after=nn.MaxPool2d(2)))
    head = nn.Sequential(nn.AdaptiveAvgPool2d(7), nn.Flatten())
    for features in (512 * 7 * 7, 4096):
        head.extend([nn.Linear(features, 4096), nn.ReLU(), nn.Dropout(0.5)])
    return Network(nn.Identity(), body, head.append(nn.Linear(4096, num_classes)))
