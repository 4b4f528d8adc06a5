"""Cut the two shipped excerpts from the full sets: python data/samples/make.py"""

from pathlib import Path

import numpy as np

from skipnb.datasets import download
from skipnb.datasets.sources import SOURCES

for name in ("mnist", "fashion-mnist"):
    arrays = {}
    for split, count in (("train", 4096), ("test", 1024)):
        images, labels = SOURCES[name].read(download(name), split)
        arrays |= {f"{split}_images": images[:count], f"{split}_labels": labels[:count]}
    np.savez_compressed(Path(__file__).with_name(f"{name}-sample.npz"), **arrays)
