"""An error that forgives misplaced edges, and counts only mistakes of topology."""

import numpy as np

from skipnb.segmentation.arrays import Array, as_masks

# A pixel's neighbours, clockwise from the one above it. Those at even places share an edge with it.
_RING = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))


def warping_error(predicted: Array, true: Array) -> float:
    """The share of pixels still wrong once the truth is warped to the guess (Jain et al., 2010).

    Warping flips one wrong pixel of the true mask after another, but never one whose flip would
    merge, split, make or remove an object or a hole. The search is greedy, so another order of
    flips might leave fewer pixels. Unlike the paper, it sets no limit on how far an edge may move.

    Args:
        predicted: Class numbers, (H, W). Objects are the parts of `predicted > 0` that are
            connected through pixel edges. Beyond the image lies background.
        true: The true class numbers, (H, W).

    Returns:
        A fraction of the labelled pixels, never above the pixel error.
    """
    guess, truth, labelled = (mask > 0 for mask in as_masks(predicted, true))
    return float((warped(truth, guess) != guess).sum() / max(1, labelled.sum()))


def warped(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The Boolean mask `truth`, brought as near to `guess` as flips of simple points take it."""
    mask = np.ascontiguousarray(np.pad(truth, 1))
    pixels, width = mask.reshape(-1), mask.shape[1]
    ring = np.array([down * width + right for down, right in _RING])[:, None]
    rows, columns = np.nonzero(np.pad(truth != guess, 1))
    # No two pixels of one group are neighbours, so all its simple points can flip at once.
    places, parity = rows * width + columns, 2 * (rows % 2) + columns % 2
    groups = [places[parity == group] for group in range(4)]
    flips = len(places)
    while flips:
        flips = 0
        for index, wrong in enumerate(groups):
            simple = _is_simple(pixels[wrong + ring])
            pixels[wrong[simple]] ^= True
            groups[index] = wrong[~simple]
            flips += int(simple.sum())
    return mask[1:-1, 1:-1]


def _is_simple(ring: np.ndarray) -> np.ndarray:
    """Whether exactly one run of object pixels, among the 8 around each pixel, ends at its edge."""
    edges, corners = ring[0::2], ring[1::2]
    goes_on = corners & np.roll(edges, -1, axis=0)
    return (edges & ~goes_on).sum(0) == 1
