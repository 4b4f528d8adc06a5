"""torchvision's Faster R-CNN (Ren et al., 2015), on our ResNet-18 and a feature pyramid."""

from typing import Any

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, SkipnbError, require_counts
from skipnb.models.imagenet import imagenet_resnet
from skipnb.models.needs import Needs
from skipnb.models.pretrained import pretrained_resnet

Levels = dict[str, Tensor]  # the pyramid's maps, from fine to coarse
STRIDES = (4, 8, 16, 32)


def faster_rcnn(
    *, imagenet: bool = True, laterals: bool = True, classes: int = 3, width: int = 64
) -> "TwoStage":
    """A small Faster R-CNN, for objects of about 10 to 150 pixels. It needs torchvision.

    Args:
        imagenet: Start the backbone from ImageNet's weights, which are fetched once.
        laterals: Whether the pyramid reads every stage of the backbone, or only the last.
        classes: The kinds of object, without the background.
        width: The pyramid's channels.
    """
    require_counts(classes=classes, width=width)
    try:
        from torchvision.models.detection import FasterRCNN
        from torchvision.models.detection.anchor_utils import AnchorGenerator
        from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
        from torchvision.ops import MultiScaleRoIAlign
    except (ImportError, RuntimeError) as error:  # the second if it was built for another torch
        raise SkipnbError(
            f"Faster R-CNN needs torchvision, which did not import ({error}). In the book's "
            'folder: pip install -c constraints.txt ".[detection]"'
        ) from error

    names = [str(stride) for stride in STRIDES]
    rcnn = FasterRCNN(
        Pyramid(pretrained_resnet(18) if imagenet else imagenet_resnet(18), laterals, width),
        rpn_anchor_generator=AnchorGenerator([(4 * s,) for s in STRIDES], [(0.5, 1, 2)] * 4),
        rpn_pre_nms_top_n_train=300,
        rpn_pre_nms_top_n_test=300,
        rpn_post_nms_top_n_train=300,
        rpn_post_nms_top_n_test=150,
        # A box of 64 pixels is read from the level of stride 16, as its anchor is.
        box_roi_pool=MultiScaleRoIAlign(names, 7, 1, canonical_scale=64, canonical_level=4),
        box_head=TwoMLPHead(width * 7 * 7, 256),
        box_predictor=FastRCNNPredictor(256, classes + 1),
        box_batch_size_per_image=64,
    )
    return TwoStage(rcnn, classes).train()


class Pyramid(nn.Module):
    """A ResNet-18 without its classifier, under the pyramid of Lin et al. (2017)."""

    def __init__(self, resnet: Any, laterals: bool, width: int) -> None:
        from torchvision.ops import FeaturePyramidNetwork

        super().__init__()
        self.stem, self.laterals, self.out_channels = resnet.stem, laterals, width
        self.stages = nn.ModuleList(resnet.body[first : first + 2] for first in (0, 2, 4, 6))
        self.top_down = FeaturePyramidNetwork([64, 128, 256, 512], width)

    def forward(self, x: Tensor) -> Levels:
        x, maps = self.stem(x), {}
        for stride, stage in zip(STRIDES, self.stages, strict=True):
            x = stage(x)  # (N, 16 × stride, H / stride, W / stride)
            maps[str(stride)] = x if self.laterals or stride == 32 else torch.zeros_like(x)
        return self.top_down(maps)


class TwoStage(nn.Module):
    """Faster R-CNN, cut in two: `forward` needs only pictures, where a loss needs their boxes too.

    Pictures are (N, 3, H, W), from 0 to 1, with sides that are multiples of 32.
    """

    def __init__(self, rcnn: Any, classes: int) -> None:
        super().__init__()
        self.rcnn, self.classes = rcnn, classes
        self.rcnn.backbone.to(memory_format=torch.channels_last)

    def needs(self) -> Needs:
        return Needs(dynamic=True)

    def forward(self, x: Tensor) -> Levels:
        height, width = x.shape[-2:]
        if height % STRIDES[-1] or width % STRIDES[-1]:  # or the anchors would drift off the maps
            raise OptionError(f"Each side must be a multiple of 32, not {height}×{width}.")
        x = torch.stack([*map(self.rcnn.transform.normalize, x)])
        return self.rcnn.backbone(x.contiguous(memory_format=torch.channels_last))

    def loss(self, levels: Levels, targets: Tensor) -> Tensor:
        """The sum of both stages' losses, for class and for place. Targets are (N, objects, 5)."""
        real = (rows[rows[:, 4] > 0] for rows in targets)
        truths = [{"boxes": rows[:, :4], "labels": rows[:, 4].long()} for rows in real]
        return torch.stack(self._heads(levels, truths)[1]).sum()

    def objects(self, levels: Levels) -> list[Tensor]:
        """For each picture, a row for each object found: x₁, y₁, x₂, y₂, class and score."""
        found, _ = self._heads(levels, None)
        return [torch.column_stack([f["boxes"], f["labels"], f["scores"]]) for f in found]

    def _heads(self, levels: Levels, truths: list[dict] | None) -> tuple[list[dict], list[Tensor]]:
        from torchvision.models.detection.image_list import ImageList

        levels = {name: level.float() for name, level in levels.items()}
        count, _, *cells = levels["4"].shape
        size = 4 * cells[0], 4 * cells[1]
        pictures = ImageList(torch.empty(count, 0, *size), [size] * count)  # only sizes are read
        # The heads have no batch norm or dropout: their mode only chooses losses or objects.
        propose, decide = (
            h.train(truths is not None) for h in (self.rcnn.rpn, self.rcnn.roi_heads)
        )
        proposals, first = propose(pictures, levels, truths)
        found, second = decide(levels, proposals, pictures.image_sizes, truths)
        return found, [*first.values(), *second.values()]
