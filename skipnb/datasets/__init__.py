"""The samples that ship with the book, full data sets on request, and the reader's own images."""

from skipnb.datasets.fetch import download
from skipnb.datasets.images import Data, Images, load
from skipnb.datasets.microscopy import load_splits
from skipnb.datasets.own import OwnImages, from_files
from skipnb.datasets.pictures import read_image
from skipnb.datasets.segmentation import Segmentation, Splits, load_segmentation
from skipnb.datasets.text import alphabet, encode

__all__ = [
    "Data",
    "Images",
    "OwnImages",
    "Segmentation",
    "Splits",
    "alphabet",
    "download",
    "encode",
    "from_files",
    "load",
    "load_segmentation",
    "load_splits",
    "read_image",
]
