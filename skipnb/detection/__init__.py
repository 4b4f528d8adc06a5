"""Boxes from masks and from a detector, and their average precision.

A box is x₁, y₁, x₂, y₂. Images, masks, boxes and scores may be tensors or NumPy arrays. Train a
`models.detector` as you would a U-Net, but without augmentation; its boxes are those of the masks'
connected objects.
"""

from skipnb.detection.boxes import box_iou, boxes_of, detect
from skipnb.detection.precision import average_precision

__all__ = ["average_precision", "box_iou", "boxes_of", "detect"]
