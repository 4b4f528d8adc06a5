"""Each public function of segmentation and detection takes an array as it takes a tensor."""

import numpy as np
import pytest
import torch

from skipnb import SkipnbError, detection, models, segmentation
from skipnb.datasets import Segmentation

IMAGE = np.random.default_rng(0).integers(0, 200, (1, 12, 16))
MASK = np.zeros((12, 16), int)
MASK[1:4, 2:6] = MASK[6:11, 8:15] = 1
BOXES = np.array([[2, 1, 6, 4], [8, 6, 15, 11], [9, 6, 15, 12]])
UNET, DETECTOR = models.unet(width=2, levels=1, padding="same"), models.detector(8, width=2)


def precision(boxes, scores, truth):
    return detection.average_precision([(boxes, scores)], [truth])


CALLS = {
    "predict": (lambda image: segmentation.predict(UNET, image), IMAGE),
    "standardised": (segmentation.standardised, IMAGE),
    "warping_error": (segmentation.warping_error, MASK, np.roll(MASK, 1)),
    "mask_scores": (segmentation.mask_scores, MASK, np.roll(MASK, 1)),
    "weight_map": (segmentation.weight_map, MASK),
    "displacement": (lambda c: segmentation.displacement(c, 5), np.arange(18).reshape(1, 2, 3, 3)),
    "boxes_of": (detection.boxes_of, MASK),
    "box_iou": (detection.box_iou, BOXES, BOXES[:2]),
    "detect": (lambda image: detection.detect(DETECTOR, image, threshold=0), IMAGE),
    "average_precision": (precision, BOXES, np.array([0, 2, 3]), BOXES[:2]),
}
FORMS = {
    "float64": lambda a: a.astype(float),
    "uint8": lambda a: a.astype(np.uint8),
    "big-endian uint16": lambda a: a.astype(">u2"),
    "flipped": lambda a: a[::-1].astype(np.float32)[::-1],
    "read-only": lambda a: np.broadcast_to(a.astype(np.float32), a.shape),
    "tensor with a gradient": lambda a: torch.tensor(a).float().requires_grad_(),
}


def test_every_function_that_takes_a_tensor_is_tried():
    assert {*CALLS, "write_masks"} == {*segmentation.__all__, *detection.__all__}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CALLS)
def test_an_array_gives_what_its_tensor_gives(name, form):
    function, *arrays = CALLS[name]
    expected = function(*(torch.tensor(array).float() for array in arrays))
    given = [FORMS[form](array) for array in arrays]
    torch.testing.assert_close(function(*given), expected, check_dtype=False)
    assert [value.tolist() for value in given] == [array.tolist() for array in arrays]


@pytest.mark.parametrize(
    "spoil",
    [np.ndarray.tolist, lambda a: None, lambda a: a.astype(str), lambda a: a[None], np.transpose],
)
@pytest.mark.parametrize("name", CALLS)
def test_anything_else_is_refused_in_words(name, spoil):
    function, first, *rest = CALLS[name]
    if spoil is np.transpose and name in ("standardised", "weight_map", "displacement", "boxes_of"):
        return  # these take any lengths
    with pytest.raises(SkipnbError):
        function(spoil(first), *rest)


def test_masks_of_booleans_and_images_without_boxes():
    assert segmentation.mask_scores(MASK > 0, torch.tensor(MASK))["iou"] == 1
    assert torch.equal(segmentation.weight_map(MASK > 0), segmentation.weight_map(MASK))
    assert detection.boxes_of(MASK > 0).tolist() == BOXES[:2].tolist()
    assert precision(np.array([]), np.array([]), BOXES) == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: segmentation.weight_map(-MASK), "class numbers"),
        (lambda: segmentation.standardised(IMAGE[:, :0]), "no pixels"),
        (lambda: precision(BOXES, np.ones(2), BOXES), "scores must be 3"),
        (lambda: detection.average_precision([], [BOXES]), "for each image"),
        (lambda: Segmentation([IMAGE], [torch.tensor(MASK)], ["a"]), "needs tensors"),
    ],
)
def test_a_refusal_names_the_fault(call, words):
    with pytest.raises(SkipnbError, match=words):
        call()
