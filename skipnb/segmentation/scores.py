"""How good a predicted mask is. An object is a connected part of what is not background."""

from typing import Any

import numpy as np

from skipnb.segmentation.arrays import Array, as_masks


def mask_scores(predicted: Array, true: Array) -> dict[str, float]:
    """Score a predicted mask against the true one.

    Args:
        predicted: Class numbers, (H, W), with 0 for the background.
        true: The true class numbers, (H, W). Pixels of −100 are unlabelled, and left out.

    Returns:
        A dictionary of "iou", "background_iou", "pixel_error", "rand_error", "objects",
        "true_objects", "merged" and "split", which the manual's page on segmenting defines. All are
        finite, also for empty masks.
    """
    from scipy.ndimage import label

    guess, truth, labelled = as_masks(predicted, true)
    (found, found_count), (objects, count) = label(guess > 0), label(truth > 0)
    classes = np.union1d(guess[guess > 0], truth[truth > 0])
    return {
        "iou": float(np.mean([_iou(guess == c, truth == c) for c in classes] or [1.0])),
        "background_iou": _iou(guess[labelled] == 0, truth[labelled] == 0),
        "pixel_error": float((guess != truth).sum() / max(1, labelled.sum())),
        "rand_error": _rand_error(found, objects),
        "objects": found_count,
        "true_objects": count,
        "merged": int(_sharers(objects, found).sum()),
        "split": len(_sharers(found, objects)),
    }


def _iou(a: np.ndarray, b: np.ndarray) -> float:
    return float((a & b).sum() / union) if (union := (a | b).sum()) else 1.0


def _rand_error(found: np.ndarray, objects: np.ndarray) -> float:
    from skimage.metrics import adapted_rand_error

    with np.errstate(all="ignore"):
        error = adapted_rand_error(objects, found)[0] if objects.any() else np.nan
    # Without a pair of pixels to compare, the mask is simply right or wrong.
    return float(error) if np.isfinite(error) else float(((found > 0) != (objects > 0)).any())


def _sharers(objects: np.ndarray, homes: np.ndarray) -> np.ndarray:
    """How many `objects` lie mostly in each of the `homes` that holds more than one."""
    from skimage.metrics import contingency_table

    overlaps: Any = contingency_table(objects, homes, sparse_type="array").tocsr()[1:]
    chosen = np.ravel(overlaps.argmax(axis=1)) if objects.any() else np.zeros(0, int)
    counts = np.bincount(chosen)[1:]
    return counts[counts > 1]
