"""Boxes from masks and from a detector, and their average precision. A box is x₁, y₁, x₂, y₂."""

from skipnb.detection.boxes import box_iou, boxes_of, detect
from skipnb.detection.precision import average_precision

__all__ = ["average_precision", "box_iou", "boxes_of", "detect"]
