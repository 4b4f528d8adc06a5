"""The U-Net's predecessor: classify each pixel from the window around it (Ciresan et al., 2012)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import require_counts
from skipnb.models.blocks import Block
from skipnb.models.layers import bn_relu
from skipnb.models.segmenter import Segmenter
from skipnb.models.sizes import limited

WINDOW = 33


@limited
def window_classifier(
    *, in_channels: int = 1, num_classes: int = 2, width: int = 16
) -> "WindowClassifier":
    """Three rounds of convolution and pooling and two dense layers, on a 33×33 window.

    Args:
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits for each pixel.
        width: The first layer's channels.

    Returns:
        A `Network` that labels the centre of every window of an image in one pass.
    """
    require_counts(in_channels=in_channels, num_classes=num_classes, width=width)
    channels = (in_channels, width, width, 2 * width, 4 * width)
    body = []
    for index, size in enumerate((4, 4, 3, 2)):
        inputs, outputs, step = channels[index], channels[index + 1], 2**index
        conv = nn.Conv2d(inputs, outputs, size, dilation=step, bias=False)
        nn.init.kaiming_normal_(conv.weight)
        pool = nn.MaxPool2d(2, stride=1, dilation=step) if index < 3 else None
        body.append(Block(nn.Sequential(conv, *bn_relu(outputs)), after=pool))
    head = nn.Conv2d(channels[-1], num_classes, 1)
    return WindowClassifier(nn.Identity(), body, head, context=WINDOW // 2)


class WindowClassifier(Segmenter):
    """Calling it answers for all windows at once: dilations stand in for the poolings' strides, so
    that overlapping windows share their work (Giusti et al., 2013)."""

    def window_by_window(self, x: Tensor) -> Tensor:
        """The same logits in evaluation mode, computed afresh for each pixel."""
        windows = x.unfold(2, WINDOW, 1).unfold(3, WINDOW, 1).permute(2, 0, 3, 1, 4, 5)
        rows = [self._classify(row.flatten(0, 1)).unflatten(0, row.shape[:2]) for row in windows]
        return torch.stack(rows).permute(1, 3, 0, 2)

    def _classify(self, x: Tensor) -> Tensor:
        for block in self.body:
            conv, norm, relu = block.get_submodule("branch").children()
            x = relu(norm(F.conv2d(x, conv.get_parameter("weight"))))
            x = x if block.after is None else F.max_pool2d(x, 2)
        return self.head(x).flatten(1)
