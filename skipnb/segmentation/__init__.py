"""The U-Net paper's method around its network (Ronneberger et al., 2015), and a mask's scores.

Images and masks may be tensors or NumPy arrays.
"""

from skipnb.segmentation.borders import weight_map
from skipnb.segmentation.deformation import displacement
from skipnb.segmentation.folders import write_masks
from skipnb.segmentation.scores import mask_scores
from skipnb.segmentation.tiles import predict, standardised
from skipnb.segmentation.warping import warping_error

__all__ = [
    "displacement",
    "mask_scores",
    "predict",
    "standardised",
    "warping_error",
    "weight_map",
    "write_masks",
]
