"""Cut the two shipped excerpts from the full sets: python data/samples/make.py"""

from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import numpy as np

from skipnb.datasets import download
from skipnb.datasets.sources import SOURCES

for name in ("mnist", "fashion-mnist"):
    arrays = {}
    for split, count in (("train", 4096), ("test", 1024)):
        images, labels = SOURCES[name].read(download(name), split)
        arrays |= {f"{split}_images": images[:count], f"{split}_labels": labels[:count]}
    # np.load reads it as any other .npz, and it is a seventh smaller than savez_compressed's.
    with ZipFile(Path(__file__).with_name(f"{name}-sample.npz"), "w", ZIP_LZMA) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w") as member:
                np.save(member, array)
